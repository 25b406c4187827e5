"""The interactive report: one HTML file that works offline."""
