"""Drawn objects with known labels."""

import numpy as np
from scipy import ndimage


def draw_balls(shape, centers, radii, spacing=1):
    """Labels; where balls overlap, a pixel belongs to the one that it lies deeper in."""
    positions = np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing)
    radii = np.broadcast_to(radii, len(centers))
    distances = np.array(
        [np.linalg.norm(positions - c, axis=-1) / r for c, r in zip(centers, radii, strict=True)]
    )
    return np.where(distances.min(0) < 1, distances.argmin(0) + 1, 0)


def draw_plate(radius=9):
    """Six single discs, a pair, a chain of three and a ring of six around a gap."""
    ring = [(12 + 1.85 * np.sin(a), 10.5 + 1.85 * np.cos(a)) for a in np.arange(6) * np.pi / 3]
    singles = [(2.5, 2.5 + 3.5 * i) for i in range(5)] + [(12, 17)]
    centers = [*singles, (7, 3), (7.4, 4.6), (6.5, 10), (6.5, 11.7), (7, 13.3), *ring]
    return draw_balls((17 * radius, 20 * radius), np.array(centers) * radius, radius)


def simulate_capture(truth, contrast=100, noise=4, background=60):
    image = background + contrast * ndimage.gaussian_filter((truth > 0) * 1.0, 0.8)
    return np.random.default_rng(0).normal(image, noise).astype(np.float32)


def draw_grid(shape, pitch, radius):
    """Disks on a square grid, numbered in row-major order."""
    y, x = np.indices(shape)
    is_inside = np.hypot(y % pitch - pitch // 2, x % pitch - pitch // 2) < radius
    return ndimage.label(is_inside)[0]


def draw_smooth_noise(shape, sigma, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return noise / noise.std()
