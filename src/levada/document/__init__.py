"""Files to checked documents: JSON and YAML, params, includes and source positions."""
