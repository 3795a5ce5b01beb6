"""The output directory: file names, the rerun cache, the lock and results.csv."""
