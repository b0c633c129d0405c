"""The model file: its spec, its tensors and its container."""
