"""`measure` and `outlines` beside their peers."""

from functools import partial

import cv2
import numpy as np
from rasterio.features import shapes
from skimage.measure import regionprops_table

import spectralcut as sc

from .harness import Figure, Job, format_duration, time_alternately

COLUMNS = (
    "label area centroid bbox equivalent_diameter_area axis_major_length axis_minor_length "
    "eccentricity orientation perimeter intensity_mean intensity_min intensity_max intensity_std"
)


def make_blobs(length):
    noise = np.random.default_rng(0).normal(size=(length, length)).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 8)
    return cv2.connectedComponents((smooth > smooth.std()).view(np.uint8))[1]


def make_tiny_objects(length):
    labels = np.zeros((length, length), np.int32)
    labels[::4, ::4] = labels[1::4, ::4] = 1 + np.arange(length**2 // 16).reshape(length // 4, -1)
    return labels


def make_porous_object(length):
    return np.random.default_rng(0).random((length, length), np.float32) < 0.8


def format_time_per_pixel(operation, make, length):
    (seconds,) = time_alternately(partial(operation, make(length)))
    return f"{format_duration(seconds)}, {1e9 * seconds / length**2:.1f} ns a pixel"


def generate_jobs():
    labels = make_blobs(2000)
    image = np.random.default_rng(0).integers(0, 4096, labels.shape, np.uint16)
    peer = partial(regionprops_table, labels, image, COLUMNS.split())
    yield Job("measure, 4 MP", partial(sc.measure, labels, image), {"regionprops_table": peer})
    names = ["solidity", "feret_diameter_max"]
    yield Job(
        "measure solidity and Feret diameter, 4 MP",
        partial(sc.measure, labels, properties=names),
        {"regionprops_table": partial(regionprops_table, labels, properties=names)},
        50,
    )
    yield Job(
        "outlines, 4 MP, as GeoJSON",
        lambda: sc.outlines(labels).__geo_interface__,
        {"rasterio shapes": lambda: list(shapes(labels, labels > 0))},
    )
    for operation in (sc.measure, sc.outlines):
        for make in (make_tiny_objects, make_porous_object):
            for length in (1000, 4000):
                scene = make.__name__.removeprefix("make_").replace("_", " ")
                name = f"{operation.__name__}, {scene}, {length**2 // 10**6} MP"
                yield Figure(
                    name, partial(format_time_per_pixel, operation, make, length), "linear"
                )
