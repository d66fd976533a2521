"""One module per command. Its `execute` takes the parsed options and gives the exit code."""
