"""The graphs that `--target` adds to a file, and how each is checked without its hardware."""
