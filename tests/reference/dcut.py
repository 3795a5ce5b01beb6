"""Dcut thresholding as the paper states it, and its test image."""

from itertools import combinations

import numpy as np
from scipy import linalg

NESTED_LEVELS = {
    "spaced by 40": range(30, 231, 40),
    "full range": range(0, 256, 51),
    "crowded": range(50, 201, 30),
}


def nested_squares(levels, noise=0, seed=0):
    """Six squares with rings 21 pixels wide, and their classes."""
    border_distance = np.minimum(np.arange(256), np.arange(256)[::-1])
    truth = np.minimum(np.minimum.outer(border_distance, border_distance) // 21, 5)
    image = np.random.default_rng(seed).normal(np.array(levels)[truth], noise)
    return image.round().clip(0, 255).astype(np.uint8), truth


def affinity(levels, counts, width):
    f = np.minimum.outer(counts, counts) * np.subtract.outer(levels, levels).astype(float) ** 2
    return np.exp(-f / (width * f.max()))


def eigenpairs(s, count, mu):
    values, vectors = linalg.eigh(s, np.diag(s.sum(1) + mu) - s)
    vectors = vectors[:, ::-1][:, :count]
    return values[::-1][:count], vectors / np.linalg.norm(vectors, axis=0)


def thresholds(levels, counts, classes, width, mu):
    """Tries every division of the unit rows into intervals."""
    values, rows = eigenpairs(affinity(levels, counts, width), classes, mu)
    nu = values / (1 + values)
    rows *= np.minimum(np.abs(nu / nu[1]), 1) ** 0.25
    weights = counts if classes == 2 else np.ones(len(levels))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def scatter(cuts):
        return sum(
            h @ np.square(class_rows - h @ class_rows / h.sum()).sum(1)
            for class_rows, h in zip(np.split(rows, cuts), np.split(weights, cuts), strict=True)
        )

    best = min(combinations(range(1, len(levels)), classes - 1), key=scatter)
    return [levels[cut - 1] for cut in best]
