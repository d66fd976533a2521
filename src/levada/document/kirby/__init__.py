"""Kirby and Shifu documents, translated into native ones."""
