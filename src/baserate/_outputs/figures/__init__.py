"""Figures: described as plain data, then drawn with matplotlib, which is loaded only for that."""
