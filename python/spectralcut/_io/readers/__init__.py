"""One module or package for each file format. Each defines `READER`, which the registry finds."""
