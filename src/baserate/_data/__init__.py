"""Arrays, frames, files and Spark, turned into checked rows or straight into a tally."""
