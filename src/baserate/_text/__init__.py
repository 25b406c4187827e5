"""Wording: messages, their translations, and how numbers and tables are written."""
