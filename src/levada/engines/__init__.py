"""The engines execute plan nodes and know nothing of steps."""
