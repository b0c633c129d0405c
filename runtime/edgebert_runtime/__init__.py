"""Model file and text in, answers out."""
