"""The public names and the command line."""
