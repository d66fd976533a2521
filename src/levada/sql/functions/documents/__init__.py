"""JSON and CSV held in a value."""
