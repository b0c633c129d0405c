"""The libraries that execute a model file's graphs. Each is imported on first use."""
