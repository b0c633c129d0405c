"""Checkpoint in, verified model file out."""
