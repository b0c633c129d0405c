"""Read a Hugging Face checkpoint into a float network."""
