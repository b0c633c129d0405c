"""Generate the tables of the C library."""
