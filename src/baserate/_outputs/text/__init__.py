"""The tables and sentences about an analysis that all the outputs share."""
