"""Reading images and writing label images."""

from .errors import MAX_PIXELS as MAX_PIXELS
from .errors import UnreadableImageError as UnreadableImageError
from .labels import read_labels as read_labels
from .labels import write_labels as write_labels
from .read import read_image as read_image
from .strokes import Strokes as Strokes
from .strokes import read_strokes as read_strokes
