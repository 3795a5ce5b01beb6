"""The `spectralcut` command. NumPy is imported only when a command runs, so `--help` is fast."""

from .commands import main

__all__ = ["main"]
