"""Sizes past which a file is refused, so that a damaged one cannot take all the memory."""

MIB = 2**20

LINE_BYTES = 4 * MIB
COLUMNS = 100_000
WORKBOOK_BYTES = 1024 * MIB
SHEET_CELLS = 50_000_000
# How far down the header is looked for.
HEADER_ROWS = 1000
