"""Whole-process timings, side by side. See docs/benchmarks.md."""
