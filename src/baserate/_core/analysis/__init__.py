"""Each score, in each group, at each prevalence. Every output is written from this, and computes nothing."""
