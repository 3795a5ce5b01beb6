"""Run one operation on many images: in input order, in parallel, and resumably."""

from .api import batch
from .items import Item

__all__ = ["Item", "batch"]
