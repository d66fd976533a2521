"""Sources and destinations, one module per format."""
