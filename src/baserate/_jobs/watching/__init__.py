"""A stored decision in production, period by period: what changed, and whether the prevalence or the model did."""
