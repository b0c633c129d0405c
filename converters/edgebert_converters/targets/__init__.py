"""What a model is trained toward: labels, and a teacher's outputs."""
