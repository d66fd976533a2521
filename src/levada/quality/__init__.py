"""Data quality: rules as fragments of the plan."""
