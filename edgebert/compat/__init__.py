"""All that imitates transformers and sentence-transformers."""
