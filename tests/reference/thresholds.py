"""The classic threshold criteria, by enumeration."""

import itertools
import math
from fractions import Fraction

import numpy as np


def otsu(levels, counts):
    return Fraction(sum(x * n for x, n in zip(levels, counts, strict=True)) ** 2, sum(counts))


def kapur(levels, counts):
    return -math.fsum(n / sum(counts) * math.log(n / sum(counts)) for n in counts)


def kittler(levels, counts):
    """A level stands for a bin of width 1, whose own variance is 1/12."""
    pixels = sum(counts)
    squares = sum(x * x * n for x, n in zip(levels, counts, strict=True))
    variance = (squares - otsu(levels, counts)) / pixels + Fraction(1, 12)
    return pixels * (2 * math.log(pixels) - math.log(variance))


def search_cuts(size, classes, gain, allowed=lambda cut: True):
    """The lowest cuts that maximise the sum of `gain(first, end)`."""
    candidates = itertools.combinations(filter(allowed, range(1, size)), classes - 1)
    totals = {
        cuts: sum(itertools.starmap(gain, itertools.pairwise((0, *cuts, size))))
        for cuts in candidates
    }
    best = max(totals.values())
    tolerance = 0 if isinstance(best, Fraction) else 1e-12 * (1 + abs(best))
    return next(cuts for cuts, total in totals.items() if total >= best - tolerance)


def best_thresholds(criterion, histogram, classes, allowed=lambda threshold: True):
    levels = np.flatnonzero(histogram).tolist()
    counts = [int(histogram[level]) for level in levels]
    cuts = search_cuts(
        len(levels),
        min(classes, len(levels)),
        lambda first, end: criterion(levels[first:end], counts[first:end]),
        lambda cut: allowed(levels[cut - 1]),
    )
    return [levels[cut - 1] for cut in cuts]


def tao_thresholds(image, valid, classes, spatial_width, gray_width):
    """The minimum Ncut of the full pixel graph, among cuts by gray level."""
    positions, gray = np.argwhere(valid), image[valid].astype(float)
    squared_distances = ((positions[:, None] - positions) ** 2).sum(-1)
    dissimilarity = (gray[:, None] - gray) ** 2 / (gray_width * gray.std()) ** 2
    weights = np.exp(-squared_distances / spatial_width**2 - dissimilarity) * (
        squared_distances < 8**2
    )
    levels = np.unique(gray)

    def minus_ncut(first, end):
        inside = (gray >= levels[first]) & (gray <= levels[end - 1])
        return -weights[inside][:, ~inside].sum() / weights[inside].sum()

    return [levels[cut - 1] for cut in search_cuts(len(levels), classes, minus_ncut)]
