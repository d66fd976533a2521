"""A job under translation: what the rules for its stages read from, and add to."""
