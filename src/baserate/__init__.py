"""What a diagnostic test or classifier is worth at any prevalence."""
