"""Reading files as people save them into `Columns`. A file that could be read in two ways is refused."""
