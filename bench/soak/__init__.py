"""Months of a shop's life on one server, to show that nothing grows."""
