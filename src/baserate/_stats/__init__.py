"""Formulas on counts. Nothing here reads, writes or words anything."""
