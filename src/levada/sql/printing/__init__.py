"""Typed expressions as the text of either engine."""
