"""What every job builds on: designs, the evidence that a sample gives, the results, and a whole analysis."""
