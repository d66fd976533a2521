"""What the text formats share: encodings, records, and types inferred from text."""
