"""The operations other than `threshold`, `segment` and `regions`."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from rasterio.features import shapes
from skimage.color import rgb2hed
from skimage.measure import regionprops_table

import spectralcut as sc

from ..assays import draw_cells, draw_spots, run_laplacian, run_seeded_watershed
from ..binarize import create_square_image, run_isauvola
from ..harness import Job
from ..measure import COLUMNS
from ..objects import draw_nuclei, run_opencv_recipe
from ..select import run_grabcut

PIXELS_PER_NUCLEUS, PIXELS_PER_SPOT = 4000, 1000


def run_opencv_top_hat(image: np.ndarray) -> object:
    return cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((51, 51), np.uint8))


def generate_jobs(rgb: np.ndarray, gray: np.ndarray) -> Iterator[Job]:
    image = draw_nuclei(gray.shape, 12, gray.size // PIXELS_PER_NUCLEUS + 2)
    recipe = {"OpenCV": partial(run_opencv_recipe, image)}
    yield Job("objects, uint8", partial(sc.objects, image), recipe)
    yield Job("objects, float32", partial(sc.objects, image / np.float32(255)), recipe)
    mask = image > 40
    components = {"OpenCV": partial(cv2.connectedComponentsWithStats, mask.view(np.uint8))}
    yield Job("objects, mask, unsplit", partial(sc.objects, mask, split=False), components)

    labels = cv2.connectedComponents(mask.view(np.uint8))[1]
    table = {"skimage": partial(regionprops_table, labels, image, COLUMNS.split())}
    yield Job("measure", partial(sc.measure, labels, image), table)
    polygons = {"rasterio": lambda: list(shapes(labels, mask))}
    yield Job("outlines", lambda: sc.outlines(labels).__geo_interface__, polygons)

    markers, cells = draw_cells(len(gray))
    watershed = {"skimage": partial(run_seeded_watershed, markers, cells)}
    yield Job("grow_objects", partial(sc.grow_objects, markers, cells), watershed)
    spots = draw_spots(gray.shape, gray.size // PIXELS_PER_SPOT)
    yield Job("find_spots", partial(sc.find_spots, spots), {"SciPy": partial(run_laplacian, spots)})
    deconvolution = {"skimage": partial(rgb2hed, rgb)}
    yield Job("separate_stains", partial(sc.separate_stains, rgb, "hed"), deconvolution)

    page = create_square_image("text", len(gray)).copy()
    yield Job("binarize", partial(sc.binarize, page), {"Doxa": partial(run_isauvola, page)})
    box = (len(rgb) // 4,) * 2 + (3 * len(rgb) // 4,) * 2
    # GrabCut takes minutes on a large image.
    peers = {"OpenCV": partial(run_grabcut, rgb, box)} if gray.size < 1e6 else {}
    yield Job("select, box", partial(sc.select, rgb, box), peers)
    yield Job("flatten", partial(sc.flatten, image), {"OpenCV": partial(run_opencv_top_hat, image)})
