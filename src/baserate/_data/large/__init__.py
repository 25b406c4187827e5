"""Data that are counted without being loaded: Parquet and LazyFrames through `streamed`, and Spark through `spark`.

Nothing is imported here, so that neither engine is loaded for the other's sake.
"""
