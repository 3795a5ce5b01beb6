"""Synthetic images with known classes, and the noise and blur of a capture."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment


def add_noise(image, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, np.shape(image))
    return (image + noise).round().clip(0, 255).astype(np.uint8)


def draw_ball(*shape, radius=0.27):
    """1 in a disk or ball slightly off center, and 0 around it."""
    axes = np.indices(shape, sparse=True)
    distance = sum((axis / length - 0.47) ** 2 for axis, length in zip(axes, shape, strict=True))
    return (distance < radius**2).astype(np.uint8)


def draw_halves(*shape):
    """The border is at an odd column, so that it cuts through blocks."""
    return np.broadcast_to(np.arange(shape[-1]) >= (shape[-1] * 2 // 5 | 1), shape).astype(np.uint8)


def draw_three_classes(*shape):
    return np.where(draw_ball(*shape), 2, draw_halves(*shape)).astype(np.uint8)


def draw_nested_squares():
    """Six classes in rings 21 pixels wide."""
    ring = np.minimum(np.arange(256), np.arange(256)[::-1]) // 21
    return np.minimum.outer(ring, ring).clip(max=5).astype(np.uint8)


def compute_agreement(labels, truth):
    """The fraction of pixels that agree, under the best matching of the classes."""
    table = np.zeros((int(labels.max()) + 1, int(truth.max()) + 1))
    np.add.at(table, (labels.ravel().astype(int), truth.ravel().astype(int)), 1)
    return table[linear_sum_assignment(-table)].sum() / labels.size


def simulate_scan(intensities):
    return add_noise(ndimage.gaussian_filter(np.asarray(intensities, np.float32), 0.7), 2)
