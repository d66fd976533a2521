"""Hashes, checksums and digests."""
