"""How near the main jobs come to what one core can do at all: move memory, or take exp."""

from functools import partial

import numpy as np

import spectralcut as sc

from .harness import Figure, time_alternately
from .images import load_photograph
from .threshold import create_images

LANDMARKS = 100


def compare_with_memory_bandwidth(dtype, passes):
    """The floor reads the image as often as `threshold` does, and writes the labels once."""
    image = create_images(4096, dtype)["natural"]
    words, labels = image.view(np.uint64), np.empty(image.shape, np.uint8)

    def only_move():
        for _ in range(passes):
            np.bitwise_or.reduce(words, axis=None)
        labels.fill(1)

    ours, floor = time_alternately(partial(sc.threshold, image, threads=1, out=labels), only_move)
    moved = (passes * image.nbytes + labels.nbytes) / 1e9
    return f"{moved / ours:.0f} GB/s, {floor / ours:.0%} of NumPy's {moved / floor:.0f} GB/s"


def compare_with_exp():
    """Unrefined, every pixel meets every landmark; each also costs a distance and a projection."""
    image = load_photograph("camera", 1024)
    values = np.linspace(-20, 0, 8192, dtype=np.float32)
    ours, theirs = time_alternately(
        partial(sc.segment, image, refine=False, landmarks=LANDMARKS, threads=1),
        partial(np.exp, values, out=values.copy()),
    )
    rate, bare = image.size * LANDMARKS / ours / 1e9, values.size / theirs / 1e9
    return f"{rate:.1f} billion kernel entries a second; NumPy's bare exp does {bare:.1f} billion"


def generate_jobs():
    for dtype, passes in [(np.uint8, 2), (np.uint16, 2), (np.float32, 3)]:
        name = f"`threshold`, 4096² {np.dtype(dtype)}, one thread"
        yield Figure(name, partial(compare_with_memory_bandwidth, dtype, passes))
    yield Figure("`segment`, 1024² gray, unrefined, one thread", compare_with_exp)
