"""Java's regular expressions, run on RE2."""
