"""Random training scenes with exact labels. Objects are bright; the fit also sees each negative."""

import numpy as np
from scipy import ndimage

from .layouts import (
    COMPACT_SHAPES,
    THIN_SHAPES,
    Rng,
    draw_log_uniform,
    draw_rod_colony,
    draw_shape,
    draw_tessellation,
    draw_texture,
    scatter_ellipsoids,
    scatter_shapes,
)
from .shading import (
    Scene,
    blur,
    capture,
    compress_jpeg,
    compute_depth,
    draw_clutter,
    draw_illumination,
    draw_optional,
    draw_per_object,
    draw_radii,
    draw_spots,
    shade_objects,
)
from .specimens import (
    draw_defocused_cells,
    draw_foam,
    draw_histology,
    draw_micrograph,
    draw_phase_rods,
    draw_printed_dish,
    draw_structured_nuclei,
)


def draw_parts(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Clean objects of any shape and of mixed sizes, sometimes in a dish or on a bright patch."""
    kinds = list(rng.choice(COMPACT_SHAPES + THIN_SHAPES, rng.choice([1, 1, 1, 3])))
    is_thin = bool(set(kinds) & set(THIN_SHAPES))
    radius = draw_log_uniform(rng, 1.8, 8) if is_thin else draw_log_uniform(rng, 2.5, 30)
    ratio = min(rng.choice([1, 1.5, 3, 8]), (11 if is_thin else 60) / radius)
    coverage = draw_log_uniform(rng, 0.002, 0.3) / (4 if is_thin else 1)
    radii = draw_radii(rng, np.prod(shape), radius, ratio, coverage)
    y, x = np.indices(shape)
    distance = np.hypot(y - shape[0] / 2, x - shape[1] / 2) / min(shape) / rng.uniform(0.4, 0.52)
    has_dish = len(radii) > 5 and rng.random() < 0.35
    overlap = None if is_thin or rng.random() < 0.55 else rng.uniform(0.02, 0.25)
    allowed = distance < (0.93 if has_dish else 9)
    labels = scatter_shapes(rng, allowed, kinds, radii, overlap, 0.5 * bool(overlap))
    contrast_ratio = rng.choice([1, 1.5, 5])
    image = shade_objects(rng, labels, radius, rng.choice([0, 0, 0.4]))
    image *= draw_per_object(rng, labels, contrast_ratio)
    image += draw_illumination(rng, shape) * draw_log_uniform(rng, 0.1, 7) / contrast_ratio**0.5
    if has_dish:
        image += draw_optional(rng, 0.7, -2, 2) ** 3 / 2 * (distance < 1)
        for rim in 1 + np.arange(rng.integers(3)) * 0.05:
            image += rng.uniform(-0.5, 1.2) * (abs(distance - rim) < rng.uniform(0.006, 0.025))
        image += draw_optional(rng, 0.4, 0.5, 1.5) * draw_clutter(rng, shape) * (labels == 0)
    noise = draw_log_uniform(rng, 0.005, 0.3 if radius > 6 else 0.12) / contrast_ratio
    return capture(rng, image, noise, rng.uniform(0.4, 1.1 + radius / 12)), labels


def draw_touching_parts(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Uniform objects, of which some or all touch, so that only their necks separate them."""
    radius = draw_log_uniform(rng, 4, min(shape) / 2.3)
    coverage = draw_log_uniform(rng, 0.05, 0.6)
    radii = draw_radii(rng, np.prod(shape), radius, rng.choice([1, 1, 1.6]), coverage)
    kinds = [["disk"], ["disk"], ["disk", "ellipse"]][rng.integers(3)]
    allowed = np.ones(shape, bool)
    labels = scatter_shapes(
        rng, allowed, kinds, radii, rng.uniform(0.08, 0.3), rng.uniform(0.2, 0.9)
    )
    image = (labels > 0) + draw_illumination(rng, shape) * draw_optional(rng, 0.5, 0, 2)
    noise = rng.uniform(0.07, 0.7 if radius > 8 else 0.32) ** 2
    return capture(rng, image, noise, rng.uniform(0.4, 1 + radius / 12)), labels


def draw_nuclei(rng: Rng, shape: tuple[int, int], in_tissue: bool = False) -> Scene:
    """Textured, touching objects with halos and debris, or in stroma with empty lumina."""
    radius = draw_log_uniform(rng, 4.5, 14) if in_tissue else draw_log_uniform(rng, 3.5, 36)
    coverage = rng.uniform(0.08, 0.5) if in_tissue else draw_log_uniform(rng, 0.03, 0.7)
    radii = draw_radii(rng, np.prod(shape), radius, rng.choice([1.1, 1.4, 2]), coverage)
    lumina = draw_spots(rng, shape, radius * rng.uniform(0.5, 3), rng.uniform(0.3, 2.5)) * in_tissue
    kinds = [["ellipse", "blob"], ["disk", "blob"], ["disk"]][rng.integers(3 - in_tissue)]
    overlap, attraction = rng.uniform(0.02, 0.25), rng.uniform(0, 0.8)
    labels = scatter_shapes(rng, lumina < 0.9, kinds, radii, overlap, attraction)
    contrast_ratio = rng.choice([1.2, 1.6, 2.2 if in_tissue else 4])
    image = shade_objects(rng, labels, radius, 1)
    if in_tissue and rng.random() < 0.6:  # vesicular nuclei: a membrane around a pale interior
        is_vesicular = (rng.random(labels.max() + 1) < rng.uniform(0.3, 1))[labels]
        chromatin = draw_spots(rng, shape, radius * rng.uniform(0.07, 0.15), rng.uniform(0.3, 1.2))
        membrane = np.exp(-((compute_depth(labels) / (0.6 + 0.15 * radius)) ** 2))
        image *= 1 - is_vesicular * rng.uniform(0.4, 0.8) * (1 - np.maximum(chromatin, membrane))
    image *= draw_per_object(rng, labels, contrast_ratio)
    outside = labels == 0
    image += draw_optional(rng, 0.5, 0, 0.6) * blur(image, radius * rng.uniform(0.3, 2))
    background = np.zeros(shape, np.float32)
    for scale in 0.1, 0.25, 0.8:
        texture = draw_texture(rng, shape, max(0.6, scale * radius))
        texture = 1.3 - 1.6 * abs(texture) if rng.random() < 0.3 else texture
        background += texture * (
            rng.uniform(0.03, 0.14) if in_tissue else draw_optional(rng, 0.3, 0, 0.03)
        )
    image += background * (1 - lumina) * np.where(outside, 1, 0.3)
    image -= rng.uniform(0.3, 1.3) * lumina * outside
    debris = draw_spots(rng, shape, radius * rng.uniform(0.05, 0.15), rng.uniform(2, 3.2))
    image += draw_optional(rng, 0.4, 0.1, 0.7) * debris * outside
    if not in_tissue and radius > 12 and rng.random() < 0.7:  # fragments of dead cells
        radii = radius * rng.uniform(0.12, 0.45, 1 + labels.max() // 3)
        fragments = scatter_shapes(rng, outside, ["blob", "polygon"], radii, 0.3, 0.3)
        shading = shade_objects(rng, fragments, radius / 3, 1.5) * draw_per_object(
            rng, fragments, 8
        )
        image += 2.5 * blur(shading, rng.uniform(0.3, radius / 12))
    image += draw_illumination(rng, shape) * draw_log_uniform(rng, 0.05, 0.8)
    noise = draw_log_uniform(rng, 0.005, 0.25 if radius > 8 else 0.1) / contrast_ratio
    return capture(rng, image, noise, rng.uniform(0.5, 0.8 + radius / 7)), labels


def draw_tissue(rng: Rng, shape: tuple[int, int]) -> Scene:
    return draw_nuclei(rng, shape, in_tissue=True)


def draw_packed_cells(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Cells or grains between dark boundaries of varying strength, some with organelles."""
    is_colony = rng.random() < 0.2
    radius = draw_log_uniform(rng, 3, 8) if is_colony else draw_log_uniform(rng, 5, 28)
    labels = (draw_rod_colony if is_colony else draw_tessellation)(rng, shape, radius)
    if is_colony or rng.random() < 0.2:  # a patch of cells on a background
        keep = np.zeros(labels.max() + 1)
        keep[labels] = draw_texture(rng, shape, rng.uniform(2, 6) * radius)
        labels[~(keep > rng.uniform(-1, 0.5))[labels]] = 0
    depth = blur(compute_depth(labels), rng.uniform(0.3, 0.4 + radius / 12))
    width = max(1.1, radius * draw_log_uniform(rng, 0.04, 0.2))
    width = width * np.exp(rng.uniform(0, 0.35) * draw_texture(rng, shape, radius / 2))
    strength = 1 + rng.uniform(0, 0.4) * draw_texture(rng, shape, radius * rng.uniform(0.2, 1))
    walls = np.exp(-((depth / width) ** rng.uniform(1.5, 4))) * strength.clip(0.15)
    image = draw_per_object(rng, labels, rng.choice([1, 1.15, 1.5]))
    image[labels == 0] = rng.uniform(-2, 0) if is_colony else rng.uniform(0, 0.8)
    if not is_colony and rng.random() < 0.5:
        for scale, level in (0.06, 0.6), (0.12, 1.6), (0.35, 1.7):
            patches = draw_texture(rng, shape, radius).clip(0, 1) if scale < 0.1 else 1
            image -= rng.uniform(0.2, 0.8) * draw_spots(rng, shape, scale * radius, level) * patches
    for scale in 0.08, 0.3:
        image += draw_optional(rng, 0.7, 0, 0.1) * draw_texture(
            rng, shape, max(0.6, scale * radius)
        )
    image = image * (1 - walls) + draw_illumination(rng, shape) * draw_log_uniform(rng, 0.1, 1.5)
    labels[depth < 0.6 * width] = 0
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.2), rng.uniform(0.4, 1.3)), labels


def draw_outlined_objects(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Crowded objects with a dark sheath or halo, such as axons or bacteria in phase contrast."""
    is_rod = rng.random() < 0.4
    radius = draw_log_uniform(rng, 3, 8 if is_rod else 20)
    coverage = rng.uniform(0.1, 1.2) / (3 if is_rod else 1)
    radii = draw_radii(rng, np.prod(shape), radius, 1 if is_rod else rng.uniform(1, 3), coverage)
    kinds = ["rod"] if is_rod else ["blob", "ellipse"]
    labels = scatter_shapes(rng, np.ones(shape, bool), kinds, radii, 0.2, rng.uniform(0.3, 0.95))
    width = max(1, radius * rng.uniform(0.1, 0.4))
    covered, is_core = labels > 0, compute_depth(labels) >= width
    labels *= is_core
    background = rng.uniform(0.2, 0.6 if is_rod else 1)
    background += rng.uniform(0, 0.15) * (not is_rod) * draw_texture(rng, shape, radius / 4 + 0.5)
    image = shade_objects(rng, labels, radius, 0.4) * draw_per_object(rng, labels, 1.3)
    image += ~covered * background * (1 - rng.uniform(0, 1.2) * blur(covered, radius))
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.12), rng.uniform(0.5, 1.5)), labels


def draw_empty_field(rng: Rng, shape: tuple[int, ...]) -> Scene:
    image = draw_illumination(rng, shape) * draw_log_uniform(rng, 0.002, 1)
    if rng.random() < 0.4:
        image = image + 0.02 * draw_texture(rng, shape, draw_log_uniform(rng, 0.7, 4))
    image = capture(rng, image, draw_log_uniform(rng, 0.002, 0.03), 0.5)
    if image.ndim == 2 and rng.random() < 0.3:  # JPEG leaves blocks of a noise of a few levels
        image = rng.normal(rng.uniform(5, 250), rng.uniform(0.5, 2), shape).clip(0, 255).round()
        image = compress_jpeg(rng, image.astype(np.uint8), 30)
    return image, np.zeros(shape, np.int32)


def draw_volume(rng: Rng, _: tuple[int, int]) -> Scene:
    shape = int(rng.integers(12, 40)), 64, 64
    if rng.random() < 0.1:
        return draw_empty_field(rng, shape)
    radius = draw_log_uniform(rng, 3.5, 18)
    labels = scatter_ellipsoids(rng, shape, radius)
    image = shade_objects(rng, labels, radius, rng.choice([0, 0, 1, 1.3]))
    image *= draw_per_object(rng, labels, rng.choice([1, 1.5, 3]))
    image += draw_illumination(rng, shape) * 0.2
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.25), rng.uniform(0.5, 1.3)), labels


def draw_sparse_parts(rng: Rng, shape: tuple[int, int]) -> Scene:
    """A few small objects of one shape in a large field, whose statistics do not show them."""
    kind = str(rng.choice(("disk",) * 2 + COMPACT_SHAPES + THIN_SHAPES * 2))
    radius = draw_log_uniform(rng, *((1.8, 4.5) if kind in THIN_SHAPES else (2, 12)))
    radii = radius * rng.choice([1.2, 2]) ** rng.random(rng.choice([1, 1, 2, 3, 6, 12]))
    shape = 2 * shape[0], 2 * shape[1]
    labels = scatter_shapes(rng, np.ones(shape, bool), [kind], radii, None)
    image = (labels > 0) + draw_illumination(rng, shape) * draw_optional(rng, 0.35, 0.3, 2.5)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.15), rng.uniform(0.5, 1.2)), labels


def draw_close_up(rng: Rng, shape: tuple[int, int]) -> Scene:
    """One object that fills much of the frame."""
    mask = draw_shape(
        rng, str(rng.choice(("disk", *COMPACT_SHAPES))), draw_log_uniform(rng, 25, 90)
    )
    margins = rng.integers(2, len(mask) // 5, (2, 2))
    labels = np.pad(mask[ndimage.find_objects(mask * 1)[0]], margins).astype(np.int32)
    image = shade_objects(rng, labels, len(mask) / 3, rng.choice([0, 0, 0.6]))
    return capture(rng, image, draw_log_uniform(rng, 0.005, 0.15), rng.uniform(0.5, 3)), labels


def draw_dish(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Colonies in a dish or a square well, whose rim is about as wide as they are."""
    shape = (int(1.5 * shape[0]),) * 2
    y, x = np.indices(shape) - shape[0] * rng.uniform(0.46, 0.54, (2, 1, 1))
    norm = rng.choice([2, 2, 2, 8])
    outside = (abs(y) ** norm + abs(x) ** norm) ** (1 / norm) - shape[0] * rng.uniform(0.4, 0.48)
    radius = draw_log_uniform(rng, 2.5, 9)
    radii = draw_radii(
        rng, np.prod(shape), radius, rng.choice([1, 2]), draw_log_uniform(rng, 0.01, 0.15)
    )
    half_width = radius * rng.uniform(0.3, 1.2)
    labels = scatter_shapes(
        rng, outside < -half_width - 4, ["disk"], radii, 0.2, rng.uniform(0, 0.5)
    )
    image = shade_objects(rng, labels, radius, rng.choice([0, 0.4]))
    image += rng.uniform(-1, 1) * rng.random() * (outside < 0)
    for offset in 3.5 * half_width * np.arange(rng.integers(1, 3)):
        image += rng.uniform(0.3, 1.5) * (abs(outside - offset) < half_width)
    image += draw_optional(rng, 0.4, 0.5, 1.5) * draw_clutter(rng, shape) * (labels == 0)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.08), rng.uniform(0.5, 1.2)), labels


def draw_lakes(rng: Rng, shape: tuple[int, int]) -> Scene:
    """A few uniform, irregular areas that leave the frame, in a textured surrounding."""
    field = draw_texture(rng, shape, min(shape) * rng.uniform(0.15, 0.6))
    labels = ndimage.label(field > rng.uniform(0.2, 1.2))[0]
    land = sum(draw_texture(rng, shape, draw_log_uniform(rng, 0.7, 6)) for _ in range(2))
    image = np.where(labels > 0, 1, rng.uniform(0.05, 0.25) * land)
    return capture(rng, image, draw_log_uniform(rng, 0.005, 0.08), rng.uniform(0.5, 1)), labels


def draw_shore(rng: Rng, shape: tuple[int, int]) -> Scene:
    """A uniform area beside grains, which would be the objects if the polarity were not given."""
    shape = int(1.3 * shape[0]), int(1.3 * shape[1])
    grains = draw_packed_cells(rng, shape)[0].astype(np.float32)
    land = (grains.mean() - grains) / grains.std() * rng.uniform(0.08, 0.3)
    y, x = np.indices(shape) / min(shape)
    field = ((x + 1j * y) * np.exp(2j * np.pi * rng.random())).real
    field += draw_optional(rng, 0.6, 0, 0.3) * draw_texture(rng, shape, min(shape) / 4)
    labels = ndimage.label(field > np.quantile(field, rng.uniform(0.5, 0.95)))[0]
    image = np.where(labels > 0, 1, land)
    return capture(rng, image, draw_log_uniform(rng, 0.005, 0.05), rng.uniform(0.4, 1)), labels


def draw_two_populations(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Clean objects of two very different sizes, of which either may be the more frequent."""
    radius = draw_log_uniform(rng, 3, 12)
    large_radius = min(radius * draw_log_uniform(rng, 3, 10), 55)
    length = max(int(rng.uniform(4, 10) * large_radius), 160)
    shape = length, int(length * rng.uniform(1, 1.4))
    counts = int(draw_log_uniform(rng, 1, 25)), int(draw_log_uniform(rng, 1, 60))
    radii = np.repeat([large_radius, radius], counts)
    radii *= np.exp(draw_optional(rng, 0.6, 0, 0.2) * rng.normal(size=len(radii)))
    kinds = [["disk"], ["disk"], list(COMPACT_SHAPES)][rng.integers(3)]
    labels = scatter_shapes(rng, np.ones(shape, bool), kinds, radii, None)
    contrast_ratio = rng.choice([1, 1, 2, 5])
    image = draw_per_object(rng, labels, contrast_ratio) * (labels > 0)
    image += draw_illumination(rng, shape) * draw_optional(rng, 0.4, 0, 3) / contrast_ratio
    noise = draw_log_uniform(rng, 0.01, 0.12) / contrast_ratio
    return capture(rng, image, noise, rng.uniform(0.5, 1.3)), labels


def draw_rare_small_parts(rng: Rng, _: tuple[int, int]) -> Scene:
    """A few small objects among many large ones. Unlike debris, they are as clean and as bright."""
    radius = draw_log_uniform(rng, 12, 30)
    shape = (radius * rng.uniform(12, 22, 2)).astype(int)
    radii = draw_radii(rng, np.prod(shape), radius, 1, rng.uniform(0.15, 0.45))
    small_radii = np.exp(rng.uniform(np.log(3), np.log(radius / 2), 2 + len(radii) // 4))
    kinds = [["disk"], ["disk"], list(COMPACT_SHAPES)][rng.integers(3)]
    labels = scatter_shapes(rng, np.ones(shape, bool), kinds, np.append(radii, small_radii), None)
    image = draw_per_object(rng, labels, rng.choice([1, 1, 1.3])) * (labels > 0)
    return capture(rng, image, draw_log_uniform(rng, 0.01, 0.1), rng.uniform(0.5, 1.1)), labels


def draw_large_clump(rng: Rng, shape: tuple[int, int]) -> Scene:
    """Two or three overlapping disks that fill much of the frame."""
    radius = draw_log_uniform(rng, 10, 50)
    height, width = (radius * rng.uniform((3, 4.5), (7, 9))).astype(int)
    steps = np.exp(1j * rng.normal(0, 0.6, rng.choice([1, 1, 2]))) * rng.uniform(1.45, 1.95)
    centers = radius * np.cumsum([0, *steps])
    y, x = np.indices((height, width))
    offsets = x - width / 2 + 1j * (y - height / 2) - (centers - centers.mean())[:, None, None]
    labels = (abs(offsets).argmin(0) + 1) * (abs(offsets).min(0) < radius)
    return capture(rng, labels > 0, draw_log_uniform(rng, 0.002, 0.1), rng.uniform(0.2, 2)), labels


def draw_small_clumps(rng: Rng, shape: tuple[int, int]) -> Scene:
    """A few overlapping disks in an empty field, where no population shows their size."""
    radius = draw_log_uniform(rng, 5, 20)
    shape = tuple(np.maximum(np.multiply(shape, rng.uniform(0.3, 1.3, 2)), 6 * radius).astype(int))
    count = rng.choice([2, 2, 2, 3, 4])
    steps = np.exp(1j * (rng.choice([0, rng.uniform(0, 7)]) + rng.normal(0, 0.5, count - 1)))
    centers = radius * np.cumsum([0, *(steps * rng.uniform(1.4, 1.95, count - 1))])
    y, x = np.indices(shape) - (shape * rng.uniform(0.3, 0.7, 2))[:, None, None]
    distances = abs(x + 1j * y - (centers - centers.mean())[:, None, None])
    distances /= radius * rng.uniform(0.92, 1.08, (count, 1, 1))
    labels = (distances.argmin(0) + 1) * (distances.min(0) < 1)
    noise = draw_log_uniform(rng, 0.005, 0.12)
    return capture(rng, labels > 0, noise, rng.choice([0.1, 0.6, 1])), labels


def draw_test_pattern(rng: Rng, _: tuple[int, int]) -> Scene:
    """A few flat boxes and ellipsoids in a small frame, often without blur or noise."""
    is_volume = rng.random() < 0.15
    length = draw_log_uniform(rng, 14, 36 if is_volume else 200)
    shape = (length * rng.uniform(1, 1.6, 2 + is_volume)).astype(int)
    labels, grid = np.zeros(shape, np.int32), np.indices(shape, sparse=True)
    max_radius = draw_log_uniform(rng, max(3, length / 16), length / 2.6)
    min_radius = max(1.8, max_radius / rng.choice([1.1, 1.6, 5]))
    norms = [[2], [50], [1, 2, 50]][rng.integers(3)]
    for _attempt in range(rng.choice([1, 2, 4, 8, 30])):
        radii = draw_log_uniform(rng, min_radius, max_radius) * rng.uniform(0.8, 1, len(shape))
        radii[rng.integers(len(shape))] /= rng.choice([1, 1, 1, 2, 3])
        radii = radii.clip(1.8)
        center = rng.uniform(radii + 1, shape - radii - 1)
        norm = rng.choice(norms) if radii.min() > 3 else 50
        offsets = zip(grid, center, radii, strict=True)
        mask = sum(abs((g - c) / r) ** norm for g, c, r in offsets) < 1
        if not labels[ndimage.maximum_filter(mask, 7)].any():
            labels[mask] = labels.max() + 1
    image = draw_per_object(rng, labels, rng.choice([1, 1.3, 3])) * (labels > 0)
    if rng.random() < 0.3:
        return (200 * image).astype(np.uint8), labels
    noise = draw_log_uniform(rng, 0.005, 0.1)
    return capture(rng, image, noise, rng.choice([0.1, 0.1, 0.6, 1])), labels


#: Each kind of scene, and how many of it a fit draws.
SCENE_COUNTS = {
    draw_parts: 520,
    draw_touching_parts: 420,
    draw_nuclei: 200,
    draw_tissue: 260,
    draw_packed_cells: 360,
    draw_outlined_objects: 70,
    draw_empty_field: 150,
    draw_volume: 150,
    draw_sparse_parts: 600,
    draw_dish: 60,
    draw_lakes: 110,
    draw_close_up: 160,
    draw_micrograph: 160,
    draw_printed_dish: 50,
    draw_defocused_cells: 70,
    draw_histology: 160,
    draw_foam: 70,
    draw_phase_rods: 60,
    draw_structured_nuclei: 120,
    draw_two_populations: 200,
    draw_large_clump: 80,
    draw_test_pattern: 900,
    draw_rare_small_parts: 360,
    draw_shore: 160,
    draw_small_clumps: 300,
}
#: Nobody would make a mistake on these scenes.
UNAMBIGUOUS_DOMAINS = (
    *("draw_test_pattern", "draw_empty_field", "draw_sparse_parts"),
    *("draw_close_up", "draw_shore"),
)
#: The search of these scenes is told their polarity, as by `dark=`.
GIVEN_POLARITY_DOMAINS = ("draw_shore", "draw_small_clumps")


def draw_scene(kind: int, seed: int) -> Scene:
    rng = np.random.default_rng([kind, seed])
    height, width = rng.integers(150, 380 if kind == 0 else 280, 2).tolist()
    return list(SCENE_COUNTS)[kind](rng, (height, width))
