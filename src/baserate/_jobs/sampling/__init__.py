"""Choosing the rows to label, when only a few can be."""
