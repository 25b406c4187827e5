"""The entry points: from what users have to a result."""
