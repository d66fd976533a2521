"""Numbers laid out as text by a format."""
