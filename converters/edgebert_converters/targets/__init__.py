"""Moved to graphs. Delete this folder once nothing imports it."""
