"""Compare a written model file with the float model."""
