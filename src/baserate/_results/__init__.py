"""The objects that users get back: frozen, with named fields, and without their data source."""
