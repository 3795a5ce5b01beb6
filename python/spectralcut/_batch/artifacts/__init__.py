"""What a batch writes besides label images: measurements, cells, outlines and previews."""

from .cells import CellWriter
from .outlines import OutlineWriter
from .previews import OverlayWriter, ThumbnailWriter
from .table import TableWriter

ARTIFACT_WRITERS = (TableWriter, CellWriter, OutlineWriter, ThumbnailWriter, OverlayWriter)
