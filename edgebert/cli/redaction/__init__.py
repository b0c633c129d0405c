"""`run --redact`: texts, tables and documents, in which no original is repeated."""
