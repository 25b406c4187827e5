"""Shifting probabilities to another prevalence, in memory or in a copy of a file."""
