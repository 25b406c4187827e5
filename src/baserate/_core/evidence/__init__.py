"""A test's results together with the design by which they were gathered. All uncertainty is decided here."""
