"""Benchmarks. docs/development.md has the method."""
