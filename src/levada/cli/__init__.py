"""The command line: a thin front end over the Python API."""

from levada.cli.entry import main

__all__ = ["main"]
