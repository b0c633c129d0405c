"""Entities, or any tag for each word."""
