"""The terminal, tables, figures and the report. They know rows, charts and sentences, and no job."""
