"""Arithmetic, rounding and bits."""
