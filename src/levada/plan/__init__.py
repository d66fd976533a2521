"""The typed plan: a graph of immutable relational nodes that both engines execute."""
