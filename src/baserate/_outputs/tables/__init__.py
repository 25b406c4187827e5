"""A journal's tables, as Word, Excel, Markdown or LaTeX."""
