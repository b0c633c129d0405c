"""What a model file holds for the C library, which parses no JSON and knows no family."""
