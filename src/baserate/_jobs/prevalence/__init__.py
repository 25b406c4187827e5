"""The true prevalence, from a count of positive tests or from unlabelled scores."""
