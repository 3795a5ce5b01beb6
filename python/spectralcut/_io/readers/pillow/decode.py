"""Decodes the formats that Pillow opens, at their full bit depth."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import (
    ExifTags,
    Image,
    ImageFile,
    ImageSequence,
    JpegImagePlugin,
    PngImagePlugin,
    UnidentifiedImageError,
)

from ...._image.convert import convert_pillow_image
from ...._image.layout import infer_photo_layout
from ...errors import JPEG_END_MARKER
from ...geometry import Geometry
from ...reader import ReadRequest, SeriesHandle
from ...series import ImageSeries, apply_orientation, stack_pages

# Pillow supports more formats, but some of those start other programs to decode.
_FORMATS = ("BMP", "GIF", "PPM", "WEBP", "AVIF")
_LOSSY_FORMATS = ("JPEG", "JPEG2000", "WEBP", "AVIF")

# libpng warns about every interlaced file and many color profiles, though it decodes them well.
logging.getLogger("imagecodecs").addFilter(lambda r: not r.getMessage().startswith("PNG warning"))


@contextmanager
def open_handles(path: Path, request: ReadRequest) -> Iterator[list[SeriesHandle]]:
    file = io.BytesIO(request.content) if request.content else path.open("rb")
    with file, _open_image(file) as image:
        frame_count = getattr(image, "n_frames", 1)
        shape = (frame_count,) * (frame_count > 1) + image.size[::-1]
        yield [SeriesHandle(shape, lambda: _read_frames(image, file, request.as_labels))]


def _open_image(file: BinaryIO) -> ImageFile.ImageFile:
    signature = file.read(4)
    file.seek(0)
    # Image.open refuses ordinary large scans by a process-wide limit that we must not change.
    if signature == b"\x89PNG":
        return PngImagePlugin.PngImageFile(file)
    if signature.startswith(b"\xff\xd8\xff"):
        return JpegImagePlugin.JpegImageFile(file)
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("the file is not an image in a known format") from None


def _read_frames(image: ImageFile.ImageFile, file: BinaryIO, as_labels: bool) -> ImageSeries:
    if not (as_labels and image.mode in ("P", "1")):
        if image.format == "PNG" and getattr(image, "n_frames", 1) == 1:
            file.seek(0)
            pixels = imagecodecs.png_decode(data := file.read())  # Pillow has no 16-bit color
            if "exif" not in image.info and data.find(b"eXIf", data.rfind(b"IDAT")) > 0:
                image.load()  # which reads the chunks after the pixels
            return make_series(pixels, image)
        if image.format == "JPEG" and image.mode in ("L", "RGB"):
            return make_series(_decode_jpeg(file), image)
        if image.format == "PPM":
            return make_series(_decode_pnm(image, file), image)
    frames = [read_frame(frame, as_labels) for frame in ImageSequence.Iterator(image)]
    [animation] = stack_pages(frames, "T")  # all frames have the size of the canvas
    if as_labels and image.format == "WEBP":
        file.seek(0)
        return replace(animation, is_lossy=not imagecodecs.webp_info(file.read())["lossless"])
    return animation


def read_frame(image: Image.Image, as_labels: bool = False) -> ImageSeries:
    """Decode the current frame of `image`."""
    if as_labels and image.mode in ("P", "1"):
        return make_series(np.asarray(image).astype(np.uint8), image)
    return make_series(np.asarray(convert_pillow_image(image)), image)


def _decode_jpeg(file: BinaryIO) -> NDArray[Any]:
    """`file` is at the first scan. Pillow gives the same pixels, but takes twice as long."""
    scan_offset = file.tell()
    file.seek(0)
    if (data := file.read()).find(JPEG_END_MARKER, scan_offset) < 0:
        raise ValueError("the file is truncated")
    return np.asarray(imagecodecs.jpeg8_decode(data))


def _decode_pnm(image: ImageFile.ImageFile, file: BinaryIO) -> NDArray[Any]:
    """As in TIFF, gray of more than 8 bits keeps its values, and color is scaled to 16 bits."""
    codec, _, offset, arguments = image.tile[0]
    white = arguments[-1] if codec != "raw" and isinstance(arguments, tuple) else 65535
    if codec == "ppm" and white > 255:
        # Pillow would reduce color to 8 bits, and it scales gray pixel by pixel in Python.
        shape = (image.height, image.width, 3)[: 3 if image.mode == "RGB" else 2]
        file.seek(offset)
        samples = np.frombuffer(file.read(), ">u2", math.prod(shape)).reshape(shape).clip(0, white)
        scaled = samples.astype(np.uint32) * 65535 // white if image.mode == "RGB" else samples
        return np.asarray(scaled, np.uint16)
    pixels = np.asarray(convert_pillow_image(image))
    return np.rint(pixels * (white / 65535)).astype(np.uint16) if image.mode == "I" else pixels


def make_series(pixels: NDArray[Any], image: Image.Image) -> ImageSeries:
    """Combine decoded `pixels` with the resolution, profile and orientation of `image`."""
    geometry = Geometry(icc_profile=image.info.get("icc_profile"))
    geometry = geometry.with_dpi(*image.info.get("dpi") or (0, 0))
    # Without the test, asking a PNG for its EXIF data would decode it a second time.
    exif = image.getexif() if "exif" in image.info else Image.Exif()
    is_lossy = image.format in _LOSSY_FORMATS
    series = ImageSeries(pixels, infer_photo_layout(pixels), geometry, is_lossy)
    return apply_orientation(series, exif.get(ExifTags.Base.Orientation, 1))
