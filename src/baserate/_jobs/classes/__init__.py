"""A classifier of more than two classes, at any mix of them."""
