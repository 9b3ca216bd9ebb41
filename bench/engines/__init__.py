"""Skua and its peers behind one interface."""
