"""The file formats, each a source and a destination."""
