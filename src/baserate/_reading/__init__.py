"""Turning arrays, data frames, files and Spark into checked rows, or straight into a tally.

Arrays are read without polars, so the modules that need it (`frames`, `numerals`, `files` and `large`) are imported
only when they are used.
"""
