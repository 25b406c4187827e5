"""Two tests together. Their arithmetic is in the core, since `Comparison.combined` needs it too."""
