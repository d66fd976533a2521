"""CAST, by the kinds of its two types."""
