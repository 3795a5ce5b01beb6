"""`segment(seeds=)` on a small gray image, with whole-image filters and dense algebra.

Every seed is a landmark, as in the core when there are few. The texture features are omitted.
"""

from itertools import combinations

import numpy as np
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist


def blur(plane):
    return ndimage.correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")


def downsample(plane):
    taps = np.outer([0, 1, 3, 3, 1], [0, 1, 3, 3, 1]) / 64
    return ndimage.correlate(plane, taps, mode="nearest")[::2, ::2]


def upsample(plane, shape):
    return ndimage.map_coordinates(plane, np.indices(shape) / 2 - 0.25, order=1, mode="nearest")


def compute_features(gray, is_seed):
    """Return the color and edge features on a last axis, their weights, and the noise."""
    levels = [gray]
    for _ in range(4):
        levels.append(downsample(levels[-1]))
    noise = 3.5 * np.abs(blur(gray) - gray)[is_seed].mean()
    planes = [(blur(gray).clip(gray - noise, gray + noise), 0, 1)]
    planes += [(blur(levels[n]), n, 0.45**n) for n in range(1, 5)]
    for n in range(3):
        gradients = sum(
            abs(ndimage.correlate1d(levels[n], [-1, 0, 1], a, mode="nearest")) for a in (0, 1)
        )
        planes.append((10 * np.log(blur(downsample(gradients)) + 0.2), n + 1, 0.5 * 0.45**n))
    full = []
    for plane, level, _ in planes:
        for finer in reversed(levels[:level]):
            plane = upsample(plane, finer.shape)
        full.append(plane)
    return np.dstack(full), np.array([weight for *_, weight in planes]), noise


def find_separable_deviation(classes):
    """Return the largest deviation of a class if intensity alone separates all, otherwise None."""
    for a, b in combinations(classes, 2):
        if abs(a.mean() - b.mean()) <= 3 * (a.std(ddof=1) + b.std(ddof=1)) + 9:
            return None
    return max(x.std(ddof=1) for x in classes)


def learn_metric(classes, weights):
    within = np.mean([np.cov(x.T) for x in classes], axis=0)
    between = np.cov(np.transpose([x.mean(axis=0) for x in classes]), bias=True)
    w, b = within.diagonal(), between.diagonal()
    scales = np.diag(weights * (b / (w + b) + 1e-3) ** 0.25 / (np.sqrt(w + 0.1 * b) + 0.5))
    noise = scales @ within @ scales
    noise += (1.2 * noise.trace() / np.sqrt(len(weights)) + 0.01) * np.eye(len(weights))
    whitening = linalg.fractional_matrix_power(noise, -0.5) @ scales
    values, vectors = linalg.eigh(whitening @ (within + between) @ whitening.T)
    is_retained = values.cumsum() > 0.01 * values.sum()
    return whitening.T @ vectors[:, is_retained] / (0.6 * np.sqrt(2 * values.sum()))


def smooth_scores(scores, guide, edge_threshold):
    for distance in (1, 2, 4):
        for axis in (0, 1):
            sums, weights = scores.copy(), np.ones(guide.shape)
            for shift in (-distance, distance):
                position = np.indices(guide.shape)[axis] - shift
                weight = (1 - (np.roll(guide, shift, axis) - guide) ** 2 / edge_threshold).clip(
                    0
                ) ** 2
                weight *= (position >= 0) & (position < guide.shape[axis])
                sums += weight[..., None] * np.roll(scores, shift, axis)
                weights += weight
            scores = sums / weights[..., None]
    return scores


def compute_scores(image, strokes):
    """Return the score of each class, on a last axis."""
    is_seed = strokes > 0
    gray = 100 * (image - image[is_seed].min()) / np.ptp(image[is_seed])
    rows, weights, noise = compute_features(gray.clip(-100, 200), is_seed)
    numbers = np.unique(strokes[is_seed])
    deviation = find_separable_deviation([gray[strokes == n] for n in numbers])
    if deviation is not None:
        rows[..., 0], weights[1:], noise = gray.clip(-100, 200), 0, 3 * deviation
    points = rows @ learn_metric([rows[strokes == n] for n in numbers], weights)
    affinities = 1 / (1 + cdist(points.reshape(image.size, -1), points[is_seed], "sqeuclidean"))
    seed_affinities = affinities[is_seed.ravel()]
    targets = strokes[is_seed][:, None] == numbers
    weighted = seed_affinities.T * (targets / targets.sum(axis=0)).mean(axis=1)
    system = (
        weighted @ seed_affinities + 5e-4 * seed_affinities + 1e-7 * np.eye(len(seed_affinities))
    )
    scores = affinities @ linalg.solve(system, weighted @ (targets - 1 / len(numbers)))
    return smooth_scores(scores.reshape(*image.shape, -1), rows[..., 0], 81 + noise**2) + 1 / len(
        numbers
    )
