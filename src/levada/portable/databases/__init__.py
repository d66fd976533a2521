"""Loading SQL databases, whichever library makes the connection."""
