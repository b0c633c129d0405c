"""GPUs and NPUs. Nothing here is imported until one is asked for."""
