"""A run from start to commit, and the Python API."""
