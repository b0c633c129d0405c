"""Vectors, and search over them."""
