"""Training scenes that imitate how particular instruments and preparations show their objects."""

import cv2
import numpy as np
from scipy import ndimage

from .layouts import (
    Rng,
    draw_log_uniform,
    draw_rod_colony,
    draw_tessellation,
    draw_texture,
    scatter_shapes,
)
from .shading import (
    Scene,
    blur,
    capture,
    compute_depth,
    draw_clutter,
    draw_illumination,
    draw_optional,
    draw_per_object,
    draw_radii,
    draw_spots,
    shade_objects,
)


def draw_streaks(rng: Rng, shape: tuple[int, int], width: float) -> np.ndarray:
    """Return a texture of unit variance that runs along curves, as fibers do."""
    length = int(1.5 * max(shape)) + 40
    field = draw_texture(rng, (length, int(length / rng.uniform(2, 6))), max(width, 0.6))
    y, x = np.indices(shape)
    position = (x - shape[1] / 2 + 1j * (y - shape[0] / 2)) * np.exp(2j * np.pi * rng.random())
    rows = position.imag + length / 2 + rng.uniform(0, 10) * draw_texture(rng, shape, 25)
    columns = (position.real / length + 0.5) * field.shape[1]
    return cv2.remap(field, columns.astype("f"), rows.astype("f"), cv2.INTER_LINEAR, None, 2)


def draw_micrograph(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Particles in an electron micrograph, with lit edges or fringes, a substrate and a caption."""
    radius = draw_log_uniform(rng, 3.5, min(shape) / 3.5)
    coverage = max(draw_log_uniform(rng, 0.03, 1), 4 * radius**2 / np.prod(shape))
    radii = draw_radii(
        rng, np.prod(shape), radius, rng.choice([1, 1.3, 3 if radius < 15 else 1]), coverage
    )
    kinds = [["disk"], ["disk"], ["blob", "ellipse"], ["polygon"]][rng.integers(4)]
    allowed = np.ones(shape, bool)
    labels = scatter_shapes(rng, allowed, kinds, radii, rng.uniform(0, 0.25), rng.uniform(0, 0.9))
    covered, depth = labels > 0, compute_depth(labels)
    image = shade_objects(rng, labels, radius, rng.uniform(0.2, 1))
    if rng.random() < 0.5:  # secondary electrons: bright edges, and a detector on one side
        image *= 1 + rng.uniform(0, 1.2) * np.exp(-depth / (radius * rng.uniform(0.05, 0.4)))
        slopes = np.gradient(blur(np.sqrt(2 * radius * depth) * covered, 1 + radius / 10))
        image *= np.exp(
            0.5 * np.tanh(rng.normal(0, 0.7) * slopes[0] + rng.normal(0, 0.7) * slopes[1])
        )
        image *= 1 - rng.uniform(0.2, 0.8) * np.exp(-((depth / (1 + radius / 25)) ** 2))
    else:  # transmission: a granular interior, and a fringe outside
        fine_texture = draw_texture(rng, shape, max(0.7, radius * rng.uniform(0.02, 0.08)))
        image *= 1 + draw_optional(rng, 0.5, 0, 0.35) * fine_texture
        image -= draw_optional(rng, 0.5, 0, 0.6) * np.exp(-depth / (1 + radius / 12)) * ~covered
    image *= draw_per_object(rng, labels, rng.choice([1.1, 1.5, 2.2]))
    substrate = draw_texture(rng, shape, draw_log_uniform(rng, 0.7, 1 + radius / 4))
    if rng.random() < 0.4:
        substrate = draw_streaks(rng, shape, radius * rng.uniform(0.1, 0.4))
    image += draw_log_uniform(rng, 0.01, 0.15) * substrate * np.where(covered, 0.4, 1)
    image += draw_illumination(rng, shape) * draw_log_uniform(rng, 0.05, 0.6)
    if rng.random() < 0.7:
        caption = draw_clutter(rng, shape)
        top, left = rng.integers(5, np.subtract(shape, 10))
        caption[top : top + rng.integers(2, 8), left : left + rng.integers(25, 80)] = 1
        image += caption * (rng.choice([1.6, -0.7]) - image)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.2), rng.uniform(0.5, 1.4)), labels


def draw_printed_dish(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Colonies in a dish with thin, broken rims and with print that is as dark as they are."""
    length = int(1.7 * shape[0])
    shape = length, length
    y, x = np.indices(shape) - length * rng.uniform(0.47, 0.53, (2, 1, 1))
    outside = np.hypot(y, x) - length * rng.uniform(0.38, 0.45)
    radius = draw_log_uniform(rng, 2.5, 7)
    coverage = draw_log_uniform(rng, 0.008, 0.12)
    radii = draw_radii(rng, length**2, radius, rng.choice([1, 1.5]), coverage)
    labels = scatter_shapes(rng, outside < 0, ["disk"], radii, 0.2, rng.uniform(0, 0.5))
    image = shade_objects(rng, labels, radius, 0.4) * draw_per_object(rng, labels, 1.3)
    image += rng.uniform(-1, 0.5) * (outside > 0.07 * length)
    for offset in rng.uniform(-0.01, 0.08, rng.integers(2, 7)) * length:
        strength = rng.uniform(-0.8, 1.5) * (
            1 + rng.random() * draw_texture(rng, shape, 1.5 * radius)
        )
        image += strength * np.exp(-(((outside - offset) / (radius * rng.uniform(0.2, 0.7))) ** 2))
    canvas = np.zeros(shape, np.uint8)
    for row in range(rng.integers(1, 5)):
        text = "".join(rng.choice(list("0123456789 ABCENRSTaeo.-:"), rng.integers(8, 20)))
        scale = radius * rng.uniform(0.08, 0.22)
        origin = length // 6, length // 3 + int(7 * radius * row)
        cv2.putText(canvas, text, origin, 0, scale, 255, round(scale * rng.uniform(1.5, 3) + 0.3))
    rotation = cv2.getRotationMatrix2D((length / 2, length / 2), rng.uniform(0, 360), 1)
    ink = cv2.warpAffine(canvas, rotation, shape) / 255
    ink *= 1 + draw_optional(rng, 0.7, 0.1, 0.5) * draw_texture(rng, shape, rng.uniform(0.7, 1.5))
    image += rng.uniform(0.5, 1.8) * ink * (labels == 0)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.06), rng.uniform(0.5, 1.1)), labels


def draw_defocused_cells(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Fluorescent cells at several depths, whose light adds up where they overlap."""
    radius = draw_log_uniform(rng, 3.5, 14)
    image, labels = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    coverage, contrast_ratio = draw_log_uniform(rng, 0.015, 0.15), rng.choice([1.3, 2, 4])
    blur_ratio = rng.uniform(0.05, 0.45)
    for _ in range(3):
        radii = draw_radii(rng, np.prod(shape), radius, 1.3, coverage)
        is_free = blur(labels > 0, radius / 3) < 0.75
        layer = scatter_shapes(rng, is_free, ["disk", "blob"], radii, 0.3, rng.uniform(0, 0.7))
        light = shade_objects(rng, layer, radius, 0.7) * draw_per_object(rng, layer, contrast_ratio)
        image += blur(light, 0.4 + blur_ratio * radius * rng.random())
        labels = np.where((layer > 0) & (labels == 0), layer + labels.max(), labels)
    image = np.minimum(image, rng.choice([1, 1.4, 9]))
    image += draw_illumination(rng, shape) * draw_log_uniform(rng, 0.02, 0.5)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.12) / contrast_ratio, 0.5), labels


def draw_structured_nuclei(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Nuclei of unequal brightness with nucleoli or chromocenters, and debris out of focus."""
    shape = int(1.4 * shape[0]), int(1.4 * shape[1])
    radius = draw_log_uniform(rng, 9, 30)
    coverage = draw_log_uniform(rng, 0.06, 0.4)
    radii = draw_radii(rng, np.prod(shape), radius, rng.choice([1.15, 1.5]), coverage)
    allowed, kinds = np.ones(shape, bool), ["ellipse", "blob"]
    labels = scatter_shapes(rng, allowed, kinds, radii, 0.12, rng.uniform(0, 0.5))
    image, is_inner = shade_objects(rng, labels, radius, 0.6), compute_depth(labels) > radius / 8
    for probability, sizes, density, gain in (
        (0.5, (0.12, 0.35), rng.uniform(1, 4), -rng.uniform(0.4, 0.9)),
        (0.5, (0.05, 0.14), rng.uniform(5, 25), draw_log_uniform(rng, 0.3, 2.5)),
    ):
        if rng.random() < probability:
            attempt_count = min(1 + int(density * len(radii)), 600)
            radii_inside = np.maximum(radius * rng.uniform(*sizes, attempt_count), 1)
            bodies = scatter_shapes(rng, is_inner & (labels > 0), ["blob"], radii_inside, 0)
            image *= 1 + gain * blur(draw_per_object(rng, bodies, 2) * (bodies > 0), radius / 25)
    contrast_ratio = rng.choice([1.5, 3, 8])
    image *= draw_per_object(rng, labels, contrast_ratio)
    for _ in range(rng.integers(4)):
        radii_outside = radius * rng.uniform(0.08, 0.4, 1 + len(radii) // 8)
        debris = scatter_shapes(rng, labels == 0, ["blob", "polygon"], radii_outside, 0.3)
        light = draw_per_object(rng, debris, 6) * (debris > 0) * rng.uniform(0.5, 2.5)
        image += blur(light, radius * rng.uniform(0.06, 0.3))
    image += draw_optional(rng, 0.6, 0, 0.4) * blur(image, radius * rng.uniform(0.3, 1.5))
    image += draw_optional(rng, 0.6, 0, 1.5)
    image *= np.exp(draw_illumination(rng, shape) * draw_optional(rng, 0.6, 0, 1.5))
    noise = draw_log_uniform(rng, 0.02, 0.3) / contrast_ratio
    return capture(rng, image, noise, rng.uniform(0.5, 0.8 + radius / 12)), labels


def draw_histology(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Round and elongated nuclei in cytoplasm, with clear halos, fibers and shrinkage gaps."""
    radius = draw_log_uniform(rng, 5, 14)
    radii = draw_radii(
        rng, np.prod(shape), radius, rng.choice([1.2, 1.6, 2]), rng.uniform(0.1, 0.6)
    )
    allowed = draw_texture(rng, shape, 5 * radius) > rng.uniform(-3, -0.3)
    labels = scatter_shapes(rng, allowed, ["ellipse", "blob"], radii, 0.2, rng.uniform(0, 0.7))
    if rng.random() < 0.5:
        radii = radius * rng.uniform(0.25, 0.45, 1 + labels.max() // 4)
        spindles = scatter_shapes(rng, labels == 0, ["rod"], radii, None)
        labels += (spindles + labels.max()) * (spindles > 0)
    covered, depth = labels > 0, compute_depth(labels)
    chromatin = draw_texture(rng, shape, radius * rng.uniform(0.09, 0.2))
    membrane = np.exp(-((depth / (0.8 + 0.2 * radius)) ** 2))
    clearing = rng.uniform(0.1, 0.95) * (draw_per_object(rng, labels, 3) - 0.33) / 0.67
    image = 1 - clearing * (1 - np.maximum(membrane, (0.6 * chromatin).clip(0, 1.3)))
    image *= 1 + rng.uniform(0.03, 0.15) * chromatin
    image *= 1 + rng.uniform(0, 0.2) * draw_texture(rng, shape, radius / 2)
    image *= draw_per_object(rng, labels, rng.uniform(1.2, 2.1)) * covered
    stroma = rng.uniform(0, 0.12) * draw_streaks(rng, shape, radius * rng.uniform(0.1, 0.35))
    stroma += rng.uniform(0.02, 0.1) * draw_texture(rng, shape, radius * rng.uniform(0.1, 0.3))
    stroma += rng.uniform(0, 0.1) * draw_texture(rng, shape, radius * rng.uniform(0.5, 2))
    stroma += rng.uniform(0, 0.6) * blur(image, radius * rng.uniform(0.3, 1))
    gaps = draw_spots(rng, shape, radius * rng.uniform(0.25, 0.8), rng.uniform(0.2, 1.8))
    halos = np.exp(-depth / (radius * rng.uniform(0.2, 0.6))) * draw_spots(rng, shape, radius, 0)
    stroma -= rng.uniform(0.1, 0.7) * np.maximum(gaps, rng.integers(2) * halos)
    image += stroma * ~covered * rng.uniform(1, 1.8)
    return capture(
        rng, image, draw_log_uniform(rng, 0.005, 0.06), rng.uniform(0.7, 0.8 + radius / 6)
    ), labels


def draw_foam(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Empty cells with thin walls and rounded corners, such as pores, fat or plant cells."""
    radius = draw_log_uniform(rng, 4, 22)
    labels = draw_tessellation(rng, shape, radius)
    depth = compute_depth(labels)
    density = blur(np.exp(-depth), 0.4 + radius * rng.uniform(0.03, 0.2))
    corners = density > np.quantile(density, rng.uniform(0.8, 0.98))
    is_filled = rng.random(labels.max() + 1) < draw_optional(rng, 0.6, 0, 0.25)
    solid = corners | is_filled[labels]
    walls = np.exp(-((depth / rng.uniform(0.7, 1 + radius / 12)) ** 2))
    walls *= (1 + rng.uniform(0.1, 0.5) * draw_texture(rng, shape, radius / 3)).clip(0.1)
    matrix = rng.uniform(0.7, 1.5) * np.exp(0.25 * draw_texture(rng, shape, 0.6 + radius / 12))
    image = -np.where(solid, matrix, walls) - draw_spots(rng, shape, radius / 8, 2.3) * (depth < 3)
    labels[ndimage.binary_opening(solid) | (depth < 1)] = 0
    return capture(rng, image, draw_log_uniform(rng, 0.005, 0.08), rng.uniform(0.4, 1.1)), labels


def draw_phase_rods(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Rods side by side and alone, with faint seams and the halo of phase contrast."""
    radius = draw_log_uniform(rng, 3, 8)
    labels = draw_rod_colony(rng, shape, radius)
    density = np.zeros(labels.max() + 1)
    density[labels] = draw_texture(rng, shape, rng.uniform(4, 9) * radius)
    labels[(density < rng.uniform(-0.8, 0.6))[labels]] = 0
    radii = radius * rng.uniform(0.8, 1, rng.integers(1, 12))
    singles = scatter_shapes(rng, labels == 0, ["rod"], radii, 0.1, 0.5)
    labels += (singles + labels.max()) * (singles > 0)
    covered, depth = labels > 0, blur(compute_depth(labels), radius / 3)
    seams = np.exp(-((depth / (radius * rng.uniform(0.3, 0.55))) ** 2))
    seams *= rng.uniform(0.5, 1.5) * np.exp(0.3 * draw_texture(rng, shape, 2 * radius))
    image = covered * draw_per_object(rng, labels, 1.2) * (1 - seams)
    image -= rng.uniform(0.2, 1.1) * blur(covered, radius * rng.uniform(1, 3))
    return capture(
        rng, image, draw_log_uniform(rng, 0.005, 0.05), radius * rng.uniform(0.15, 0.3)
    ), labels
