"""Benchmarks. README.md has the method."""
