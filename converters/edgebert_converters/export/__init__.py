"""Write a model file as a folder that other runtimes load."""
