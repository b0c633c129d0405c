"""Emit the encoder as graphs that refer to one shared store of weights."""
