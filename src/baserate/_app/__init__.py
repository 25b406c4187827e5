"""`baserate app`: a local page that asks for what `evaluate`, `matrix` and `sweep` need, and shows their report."""
