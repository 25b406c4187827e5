"""Finished records, laid out for a terminal, Markdown or a notebook."""
