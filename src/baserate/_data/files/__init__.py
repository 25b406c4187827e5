"""Files as people save them, read into `Columns`. What could be read in two ways is refused, not guessed."""

from baserate._data.files.append import append_column
from baserate._data.files.columnar import parquet_files, scan_parquet
from baserate._data.files.frames import frame_columns
from baserate._data.files.read import read_columns
from baserate._data.files.source import reading

__all__ = ["append_column", "frame_columns", "parquet_files", "read_columns", "reading", "scan_parquet"]
