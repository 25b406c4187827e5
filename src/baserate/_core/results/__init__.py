"""The objects that users get back. They are frozen, and supply their own rows, cards and methods text."""
