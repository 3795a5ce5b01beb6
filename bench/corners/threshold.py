"""Every threshold method, pixel type and option."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import mahotas
import numpy as np
import SimpleITK
from skimage import color, filters

import spectralcut as sc

from ..harness import Job
from ..threshold import run_opencv_otsu, run_skimage_multiotsu

TYPES = ["int8", "uint16", "int16", "int32", "uint32", "int64", "float16", "float32", "float64"]
ITK_FILTERS = {
    "otsu": SimpleITK.OtsuThresholdImageFilter,
    "kapur": SimpleITK.MaximumEntropyThresholdImageFilter,
    "kittler": SimpleITK.KittlerIllingworthThresholdImageFilter,
    "li": SimpleITK.LiThresholdImageFilter,
    "triangle": SimpleITK.TriangleThresholdImageFilter,
}
OPENCV_FLAGS = {"otsu": cv2.THRESH_OTSU, "triangle": cv2.THRESH_TRIANGLE}

Peers = dict[str, Callable[[], object]]


def convert_type(image: np.ndarray, dtype: str) -> np.ndarray:
    """Deeper types get more levels: 12 bits, 20 for uint32, and no steps at all for floats."""
    fine = image + np.random.default_rng(0).random(image.shape, np.float32)
    scale = {"int8": 0.49, "uint32": 4096}.get(dtype, 1 / 256 if "float" in dtype else 16)
    return image if dtype == "uint8" else (fine * scale).astype(dtype)


def create_peers(method: str, image: np.ndarray) -> Peers:
    """No peer has the graph methods, so they meet the peers' Otsu."""
    method = method if method in ITK_FILTERS else "otsu"
    peers: Peers = {}
    if image.dtype != np.float16:
        peers["SimpleITK"] = partial(
            ITK_FILTERS[method]().Execute, SimpleITK.GetImageFromArray(image)
        )
    # scikit-image's Li sorts float pixels, and takes many seconds on a large image.
    if (find := getattr(filters, f"threshold_{method}", None)) and (
        method != "li" or image.size < 1e6
    ):
        peers["skimage"] = lambda: image > find(image)
    if method in OPENCV_FLAGS and image.dtype in (["u1", "u2"] if method == "otsu" else ["u1"]):
        peers["OpenCV"] = partial(cv2.threshold, image, 0, 255, OPENCV_FLAGS[method])
    if method == "otsu" and image.dtype in ["u1", "u2"]:
        peers["mahotas"] = lambda: image > mahotas.otsu(image)
    return peers


def generate_method_jobs(image: np.ndarray) -> Iterator[Job]:
    for dtype in ["uint8", "uint16", "float32"]:
        pixels = convert_type(image, dtype)
        for method in ["auto", "dcut", *ITK_FILTERS]:
            ours = partial(sc.threshold, pixels, method=method)
            yield Job(f"{method}, {dtype}", ours, create_peers(method, pixels))
    yield Job("tao, uint8", partial(sc.threshold, image, method="tao"), {})
    for method in ["auto", "dcut", "otsu", "kapur", "kittler"]:
        peers: Peers = {"skimage": partial(run_skimage_multiotsu, image, 3)}
        yield Job(f"{method}, 3 classes", partial(sc.threshold, image, 3, method=method), peers)


def generate_type_jobs(image: np.ndarray) -> Iterator[Job]:
    for dtype in TYPES:
        if dtype not in ("uint16", "float32"):
            pixels = convert_type(image, dtype)
            yield Job(f"auto, {dtype}", partial(sc.threshold, pixels), create_peers("otsu", pixels))


def generate_option_jobs(rgb: np.ndarray, image: np.ndarray) -> Iterator[Job]:
    floats, mask = convert_type(image, "float32"), image > 20
    otsu = partial(sc.threshold, method="otsu")
    peers: Peers = {
        "OpenCV": lambda: run_opencv_otsu(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)),
        "skimage": lambda: (gray := color.rgb2gray(rgb)) > filters.threshold_otsu(gray),
    }
    yield Job("otsu, RGB", partial(otsu, rgb), peers)
    masked: Peers = {
        "OpenCV": partial(
            cv2.thresholdWithMask, image, image.copy(), mask.view(np.uint8), 0, 255, cv2.THRESH_OTSU
        )
    }
    yield Job("otsu, mask", partial(otsu, image, mask=mask), masked)
    yield Job("otsu, ignore", partial(otsu, image, ignore=0), masked)
    yield Job("otsu, bounds", partial(otsu, image, bounds=(60, 90)), create_peers("otsu", image))
    yield Job("otsu, 256 bins", partial(otsu, floats, bins=256), create_peers("otsu", floats))
    three: Peers = {"skimage": partial(run_skimage_multiotsu, image, 3)}
    yield Job("auto, classes='auto'", partial(sc.threshold, image, "auto"), three)
    sauvola: Peers = {"skimage": lambda: image > filters.threshold_sauvola(image, 51)}
    yield Job("auto, flatten", partial(sc.threshold, image, flatten=True), sauvola)


def generate_jobs(rgb: np.ndarray, gray: np.ndarray) -> Iterator[Job]:
    yield from generate_method_jobs(gray)
    yield from generate_type_jobs(gray)
    yield from generate_option_jobs(rgb, gray)
