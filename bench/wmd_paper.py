"""Redraws the experiments of Chen and Wang (2008) on images that scikit-image ships."""

import argparse
from functools import partial

import numpy as np
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import spectralcut as sc

from .harness import format_duration, time_alternately
from .images import load_photograph
from .memory import measure_peak_bytes

IMAGES = ("camera", "astronaut", "coffee", "coins")
SIZE = 128
PUBLISHED = {
    "refine": False,
    "width": 1,
    "position_weight": 1,
    "variance_floor": 0,
    "partition_classes": 3,
    "sampling": "random",
    "eigenvectors": 3,
    "unit_rows": False,
}


def to_gray(image):
    return np.asarray(Image.fromarray(image).convert("L"))


def segment_as_published(image, classes, **options):
    return sc.segment(image, classes, samples=image.size, **PUBLISHED, **options)


def draw_figure(images, path):
    from matplotlib import pyplot

    columns = {
        **{f"WMD, k = {k}": partial(segment_as_published, classes=k) for k in (2, 3, 5, 10)},
        **{
            f"MD, k = {k}": partial(segment_as_published, classes=k, kernel="mahalanobis")
            for k in (2, 3)
        },
        "defaults, k = 3": sc.segment,
    }
    figure, axes = pyplot.subplots(
        len(images), 1 + len(columns), figsize=(11, 5.8), layout="constrained"
    )
    for row, image in zip(axes, images.values(), strict=True):
        row[0].imshow(image, cmap="gray")
        row[0].set_axis_off()
        for ax, (title, segment) in zip(row[1:], columns.items(), strict=True):
            segment(image).plot(ax).set_title(title if ax in axes[0] else "", fontsize=10)
    figure.savefig(path, dpi=90)


def print_covariances(images):
    """The six entries of each symmetric matrix, over the paper's (x, y, gray)."""
    print("| Image | Pixels | Count | xx | xy | xg | yy | yg | gg |\n" + "|---" * 9 + "|")
    for name, image in images.items():
        y, x = np.indices(image.shape)
        points = np.column_stack([x.ravel(), y.ravel(), image.ravel()])
        classes = sc.threshold(image, 3, method="otsu").labels.ravel()
        matrices = [
            *sc.spectral.class_covariances(points, 0 * classes),
            *sc.spectral.class_covariances(points, classes),
        ]
        counts = [image.size, *np.bincount(classes)]
        for subset, count, matrix in zip(
            ("all", "dark", "middle", "bright"), counts, matrices, strict=True
        ):
            entries = " | ".join(f"{entry:.1f}" for entry in matrix[np.triu_indices(3)])
            print(f"| {name} | {subset} | {count} | {entries} |")


def print_exact_versus_nystrom():
    print("\n| Image | Solver | Time | Memory | ARI with exact |\n|---|---|---|---|---|")
    for size in (64, 90, SIZE):
        image = load_photograph("camera", size)
        exact = segment_as_published(image, 3, solver="exact").labels.ravel()
        for solver in ("exact", "nystrom"):
            segment = partial(sc.segment, image, 3, samples=image.size, solver=solver, **PUBLISHED)
            seconds, byte_count = time_alternately(segment)[0], measure_peak_bytes(segment)
            agreement = adjusted_rand_score(exact, segment().labels.ravel())
            columns = f"{format_duration(seconds)} | {byte_count / 1e6:.0f} MB | {agreement:.2f}"
            print(f"| {size}² | {solver} | {columns} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.wmd_paper", description=__doc__)
    parser.add_argument(
        "output", nargs="?", default="wmd-paper.png", help="where to save the figure"
    )
    path = parser.parse_args().output
    images = {name: to_gray(load_photograph(name, SIZE)) for name in IMAGES}
    draw_figure(images, path)
    print_covariances(images)
    print_exact_versus_nystrom()
