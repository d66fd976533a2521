"""From a checked document to a plan."""
