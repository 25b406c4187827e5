"""One folder for each job. No job imports another."""
