"""The statistical formulas, on counts and arrays. Nothing here reads a file, prints, or words a message."""
