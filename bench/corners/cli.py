"""Whole commands on one PNG file, start-up included, beside a script that uses the peer."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..harness import Job

PEER_SCRIPT = (
    "import sys, cv2; image = cv2.imread(sys.argv[1], -1); {}; cv2.imwrite(sys.argv[2], labels)"
)
PEERS = {
    "threshold": ("OpenCV", "labels = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1]"),
    "segment": (
        "sklearn",
        "from bench.segment import run_sklearn_nystrom; "
        "labels = run_sklearn_nystrom(image).astype('u1')",
    ),
    "regions": (
        "OpenCV",
        "graph = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 500, 500); "
        "labels = graph.processImage(image).astype('u2')",
    ),
    "objects": (
        "OpenCV, unsplit",
        "mask = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1]; "
        "labels = cv2.connectedComponentsWithStats(mask)[1].astype('u2')",
    ),
    "spots": (
        "SciPy",
        "from scipy import ndimage; response = -ndimage.gaussian_laplace(image * 1.0, 1.5); "
        "is_peak = ndimage.maximum_filter(response, 5) == response; "
        "labels = ndimage.label(is_peak & (response > 5 * response.std()))[0].astype('u2')",
    ),
    "binarize": (
        "OpenCV, local mean",
        "labels = cv2.adaptiveThreshold(image, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, 51, 15)",
    ),
}
COMMANDS = [
    "threshold",
    "threshold --method dcut",
    "threshold --flatten",
    "threshold --overlay",
    "segment",
    "segment --kernel chi2",
    "regions",
    "objects",
    "objects --outlines",
    "spots",
    "binarize",
]


def run_python(arguments: list[str], output: str) -> None:
    """Write into a new directory each time, or the work would be skipped."""
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, *arguments, str(Path(directory, output))]
        subprocess.run(command, check=True, capture_output=True)


def generate_jobs(rgb: np.ndarray, gray: np.ndarray) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as directory:
        files, peers = {}, {}
        for operation, (name, work) in PEERS.items():
            files[operation] = str(Path(directory, f"{operation}.png"))
            cv2.imwrite(
                files[operation], rgb[..., ::-1] if operation in ("segment", "regions") else gray
            )
            script = ["-c", PEER_SCRIPT.format(work), files[operation]]
            peers[operation] = {name: partial(run_python, script, "labels.png")}
        for command in COMMANDS:
            operation = command.split()[0]
            arguments = ["-m", "spectralcut", *command.split(), files[operation], "-o"]
            yield Job(
                f"`spectralcut {command}`", partial(run_python, arguments, "out"), peers[operation]
            )
