"""What a test is worth, from its rates, its table or a file of scores."""
