"""Read a checkpoint's tokenizer files. Running a model file needs none of this."""
