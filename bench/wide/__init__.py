"""Skua alone, at large sizes and on work that the standard workload leaves out."""
