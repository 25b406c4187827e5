"""Messages and their translations, the checks that word errors, and how numbers and tables are written."""
