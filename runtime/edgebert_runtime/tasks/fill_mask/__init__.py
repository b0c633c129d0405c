"""Words for masks."""
