"""Arrays, maps and structs."""
