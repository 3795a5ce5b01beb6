"""`binarize` against other libraries: speed through `jobs`, and F1 or OCR errors as a program."""

import argparse
import io
import os
import subprocess
from functools import partial
from pathlib import Path

import doxapy
import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import filters

import spectralcut as sc
from tests.pages import DEFECTS, render

from .degraded_pages import draw_degraded_page
from .harness import Figure, Job, format_duration, time_alternately
from .images import load_photograph
from .memory import measure_peak_bytes
from .threshold_quality import labelled


def convert_to_gray(page):
    return np.array(Image.fromarray(page).convert("L"))


def run_isauvola(page):
    result = np.empty_like(page)
    binarizer = doxapy.Binarization(doxapy.Binarization.Algorithms.ISAUVOLA)
    binarizer.initialize(page)
    binarizer.to_binary(result, {})
    return result


def create_square_image(kind, size):
    """Return a square that repeats one image, so that every size has the same detail."""
    if kind == "noise":
        return np.random.default_rng(0).integers(0, 256, (size, size), np.uint8)
    pattern = render("stains").scan if kind == "text" else load_photograph("camera", 1000)
    return np.pad(pattern, [(0, max(0, size - n)) for n in pattern.shape], "wrap")[:size, :size]


def measure_cost(kind, size):
    image = create_square_image(kind, size)
    call = partial(sc.binarize, image)
    (seconds,) = time_alternately(call)
    per_pixel = (
        f"{1e9 * seconds / image.size:.1f} ns and {measure_peak_bytes(call) / image.size:.1f} bytes"
    )
    return f"{format_duration(seconds)}; {per_pixel} a pixel"


def generate_page_jobs(name, page):
    peers = {"Doxa ISauvola": partial(run_isauvola, page)}
    yield Job(name, partial(sc.binarize, page), peers, 2.5)
    yield Job(f"{name}, one thread", partial(sc.binarize, page, threads=1), peers, 2)


def generate_jobs():
    for defect in ("none", "stains", "show-through", "banner"):
        page = np.pad(render(defect).scan, ((0, 2758), (0, 1280)), "wrap")
        yield from generate_page_jobs(f"A4 at 300 dpi, {defect}", page)
    page = np.block([[draw_degraded_page(1)[0]] * 3] * 2)
    yield from generate_page_jobs("0.9 MP of degraded handwriting", page)
    for kind in ("text", "noise", "photograph"):
        for size in (2000, 10_000):
            name = f"{size**2 // 10**6} MP of {kind}"
            yield Figure(name, partial(measure_cost, kind, size), "linear; 8 bytes")


def read_pages(directory):
    """Yield each page and its ink, which is the rarer value of the truth."""
    for page, truth in labelled(directory):
        yield page, (truth > 0) ^ ((truth > 0).mean() > 0.5)


def print_quality(directory):
    methods = {
        "`binarize`": lambda page: sc.binarize(page).ink,
        "`binarize` on the negative": lambda page: sc.binarize(~page).ink,
        "Doxa's ISauvola": lambda page: run_isauvola(convert_to_gray(page)) == 0,
    }
    pages = list(read_pages(directory))
    print("| Method | Mean F1 | Worst page |\n|---|---|---|")
    for name, method in methods.items():
        pairs = ((method(page), ink) for page, ink in pages)
        scores = [200 * (actual & ink).sum() / (actual.sum() + ink.sum()) for actual, ink in pairs]
        print(f"| {name} | {np.mean(scores):.1f} | {min(scores):.1f} |")


def print_crop_errors(directory, crops_per_page=12):
    """Print how often a random crop with text is blank, and one without ink is not."""
    rng = np.random.default_rng(0)
    is_blank = {True: [], False: []}
    for page, is_ink in read_pages(directory):
        is_near_ink = ndimage.maximum_filter(is_ink, 9)
        sizes = rng.choice([96, 128, 200], 600)
        corners = rng.integers(0, np.subtract(is_ink.shape, sizes[:, None]))
        crops = [np.s_[y : y + n, x : x + n] for (y, x), n in zip(corners, sizes, strict=True)]
        fractions = np.array([is_near_ink[crop].mean() for crop in crops])
        for has_text, is_selected in [(True, fractions > 0.08), (False, fractions == 0)]:
            indices = np.flatnonzero(is_selected)[:crops_per_page]
            is_blank[has_text] += [sc.binarize(page[crops[i]]).blank for i in indices]
    for has_text, results in is_blank.items():
        name = "with text" if has_text else "without ink"
        print(f"Blank, of {len(results)} crops {name}: {np.mean(results):.1%}")


def run_sauvola(scan, dpi):
    gray = convert_to_gray(scan)
    return gray <= filters.threshold_sauvola(gray, dpi // 6 | 1, 0.2)


def read_text(ink, dpi):
    Image.fromarray(~ink).save(file := io.BytesIO(), "PNG", dpi=(dpi, dpi))
    command = ["tesseract", "stdin", "stdout", "--psm", "6"]
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    process = subprocess.run(
        command, input=file.getvalue(), capture_output=True, check=True, env=one_thread
    )
    return process.stdout.decode()


def compute_character_error(actual, truth):
    """Levenshtein's distance over the length of the truth, with all white space as one space."""
    actual, truth = (np.array(list(" ".join(text.split())), str) for text in (actual, truth))
    offsets = row = np.arange(len(truth) + 1)
    for letter in actual:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (truth != letter))]
        row = np.minimum.accumulate(row - offsets) + offsets
    return row[-1] / len(truth)


def print_legibility(resolutions, pages):
    print("Character error in percent, after `binarize` / after Sauvola\n")
    print("| Defect |", *(f"{dpi} dpi |" for dpi in resolutions))
    print("|---" * (1 + len(resolutions)) + "|")
    for defect in DEFECTS:
        cells = []
        for dpi in resolutions:
            errors = [
                [
                    compute_character_error(read_text(ink, dpi), text)
                    for ink in (sc.binarize(scan).ink, run_sauvola(scan, dpi))
                ]
                for scan, _, text in (render(defect, dpi, seed) for seed in range(pages))
            ]
            cells.append("{:.1f} / {:.1f} |".format(*100 * np.mean(errors, axis=0)))
        print(f"| {defect} |", *cells, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.binarize", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="score on images/ and truth/")
    parser.add_argument("--dpi", type=int, nargs="+", default=[100, 150, 300, 600])
    parser.add_argument("--pages", type=int, default=3, help="for each defect and resolution")
    arguments = parser.parse_args()
    if arguments.data:
        print_quality(arguments.data)
        print_crop_errors(arguments.data)
    else:
        print_legibility(arguments.dpi, arguments.pages)
