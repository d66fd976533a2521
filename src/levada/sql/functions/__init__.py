"""The function table, one module per family. Every entry is compared with real Spark in `tests/fidelity`."""
