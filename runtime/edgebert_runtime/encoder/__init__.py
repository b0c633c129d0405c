"""The forward pass, and its operations in NumPy."""
