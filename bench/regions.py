"""`regions` against its peers: `jobs` measures speed; the program scores or draws a figure."""

import argparse
from functools import partial
from pathlib import Path

import cv2
from skimage import color, data, graph, segmentation

import spectralcut as sc

from .harness import Figure, Job, format_duration, time_alternately
from .images import load_photograph
from .memory import measure_peak_bytes
from .photographs import LAYOUT, list_photographs, score_photographs, summarize_scores

# Coarse enough to give about as many regions as annotators mark. OpenCV gets the same setting.
felzenszwalb = partial(segmentation.felzenszwalb, scale=500, sigma=0.8, min_size=500)


def run_opencv_graph(image):
    return cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 500, 500).processImage(image)


def run_slic_ncut(image):
    """Run the example from scikit-image's gallery."""
    superpixels = segmentation.slic(image, n_segments=400, compactness=30)
    return graph.cut_normalized(
        superpixels, graph.rag_mean_color(image, superpixels, mode="similarity")
    )


def measure_time(image):
    (seconds,) = time_alternately(partial(sc.regions, image))
    return f"{format_duration(seconds)}, {1e9 * seconds / image[..., 0].size:.0f} ns a pixel"


def measure_memory(image):
    size = measure_peak_bytes(partial(sc.regions, image))
    return f"{size / 1e6:.0f} MB, {size / image[..., 0].size:.1f} bytes a pixel"


def generate_jobs():
    for name in ("coffee", "chelsea", "rocket"):
        image = load_photograph(name, 321, 481)
        for peer, call, target in [
            ("skimage Felzenszwalb", felzenszwalb, 20),
            ("OpenCV graph segmentation", run_opencv_graph, 3),
            ("skimage SLIC + Ncut", run_slic_ncut, 50),
        ]:
            ours = partial(sc.regions, image)
            yield Job(f"481 × 321, {name}", ours, {peer: partial(call, image)}, target)
        peers = {"skimage Felzenszwalb": partial(felzenszwalb, image)}
        yield Job(f"481 × 321, {name}, one thread", partial(sc.regions, image, threads=1), peers)
    for size, shape in [("1.5 MP", (1000, 1500)), ("24 MP", (4000, 6000))]:
        image = load_photograph("coffee", *shape)
        yield Figure(f"{size}, time", partial(measure_time, image), "linear")
        yield Figure(f"{size}, memory with labels", partial(measure_memory, image), "linear")


def print_quality(directory):
    methods = {
        "`regions`": lambda image: sc.regions(image).labels,
        "`regions` on gray": lambda image: sc.regions(color.rgb2gray(image)).labels,
        "scikit-image Felzenszwalb": felzenszwalb,
    }
    paths = list_photographs(directory)
    print("| Method | Photographs | Covering | PRI | VI |\n|---|---|---|---|---|")
    for name, method in methods.items():
        tables = score_photographs(paths, method)
        for subset, selected in [("all", tables), ("odd", tables[::2]), ("even", tables[1::2])]:
            print(
                f"| {name} | {subset} | "
                + "{:.3f} | {:.3f} | {:.2f} |".format(*summarize_scores(selected))
            )


def draw_figure(path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(2, 3, figsize=(10, 4.9), layout="constrained")
    for row, image in zip(axes, (data.coffee(), data.rocket()), strict=True):
        result = sc.regions(image)
        result.plot(image, ax=row[0]).set_title(f"default: {result.n_regions} regions")
        result.cut(count=60).plot(image, ax=row[1]).set_title("cut(count=60)")
        row[2].imshow(result.boundaries, cmap="gray_r", vmax=0.6)
        row[2].set_title("boundaries")
        row[2].set_axis_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.regions", description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--data", type=Path, metavar="DIR", help=f"score on {LAYOUT}")
    choice.add_argument("--picture", metavar="FILE", help="render the figure for the docs")
    arguments = parser.parse_args()
    print_quality(arguments.data) if arguments.data else draw_figure(arguments.picture)
