"""Random instance labels for training scenes: scattered shapes, tessellations and ellipsoids."""

import cv2
import numpy as np
from scipy import ndimage, spatial

type Rng = np.random.Generator

COMPACT_SHAPES = ("disk", "ellipse", "blob", "polygon")
THIN_SHAPES = ("rod", "fiber", "ring", "strokes", "star", "arc")


def draw_log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_texture(rng: Rng, shape: tuple[int, ...], sigma: float) -> np.ndarray:
    """Return Gaussian noise of unit variance that is correlated over `sigma` pixels."""
    if len(shape) == 3:
        field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma)
    else:
        factor = max(1, int(sigma / 1.5))
        field = rng.standard_normal([n // factor + 2 for n in shape], np.float32)
        field = cv2.GaussianBlur(field, (0, 0), sigma / factor)
        field = cv2.resize(field, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        field = field[: shape[0], : shape[1]]
    return (field - field.mean()) / (field.std() + 1e-9)


def draw_shape(rng: Rng, kind: str, radius: float) -> np.ndarray:
    """Return a square mask. A thin shape has about the width of a disk of `radius`."""
    aspect = {"rod": rng.uniform(1.8, 6), "fiber": rng.uniform(5, 12)}.get(kind, 1)
    if kind in ("ring", "strokes", "star", "arc"):
        aspect = rng.uniform(2.6, 6)
    length, angle = radius * aspect, rng.uniform(0, 2 * np.pi)
    half = int(1.5 * length) + 2
    mask = np.zeros((2 * half + 1,) * 2, np.uint8)
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    line = np.linspace(-1, 1, 32)

    def to_pixels(points: np.ndarray) -> list[np.ndarray]:
        points = 16 * (points * np.exp(1j * angle) + half * (1 + 1j))
        return [np.column_stack([points.real, points.imag]).round().astype(np.int32)]

    if kind in COMPACT_SHAPES or kind == "star":
        outline = np.exp(1j * turn)
        if kind == "polygon":
            count = rng.integers(3, 8)
            outline = 1.15 * np.exp(2j * np.pi * np.arange(count) / count)
            outline *= np.exp(1j * rng.normal(0, 0.15, count) * rng.integers(2))
        if kind == "blob":
            outline *= 1 + sum(
                rng.normal(0, 0.14 / k) * np.cos(k * turn + rng.uniform(0, 7)) for k in range(2, 7)
            )
        if kind == "star":
            outline *= 0.7 + rng.uniform(0.1, 0.33) * np.cos(rng.integers(3, 7) * turn)
        stretch = 1 if kind in ("disk", "star") else draw_log_uniform(rng, 1, 2.4) ** 0.5
        outline = length * (outline.real * min(stretch, 1.25) + 1j * outline.imag / stretch)
        return cv2.fillPoly(mask, to_pixels(outline), 1, shift=4) > 0
    match kind:
        case "rod":
            curves = [line + 1j * rng.normal(0, 0.06) * line**2]
        case "fiber":
            wave = np.sin(rng.uniform(1.5, 5) * line + rng.uniform(0, 7))
            curves = [line + 1j * rng.uniform(0.05, 0.35) * wave]
        case "ring":
            count = rng.choice([4, 6, 64, 64])
            curves = [np.exp(2j * np.pi * np.arange(count + 1) / count)]
        case "arc":
            curves = [np.exp(1j * turn * rng.uniform(0.35, 0.75))]
        case _:  # letters such as L, T, X and U
            corners = np.array([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j]) * 0.75
            curves = [
                [corners[:3]],
                [corners],
                [corners[::2], corners[1::2]],
                [corners[:2], np.array([-0.75, 0.9])],
            ][rng.integers(4)]
    for curve in curves:
        cv2.polylines(mask, to_pixels(length * curve), False, 1, max(2, round(2 * radius)), shift=4)
    return mask > 0


def scatter_shapes(
    rng: Rng,
    allowed: np.ndarray,
    kinds: list[str],
    radii: np.ndarray,
    max_overlap: float | None,
    attraction: float = 0,
) -> np.ndarray:
    """Place shapes where `allowed`. With `max_overlap=None` they keep apart.

    A fraction `attraction` of the shapes is placed next to an earlier one.
    """
    margin = (
        int(20 * radii.max()) + 4 if set(kinds) & set(THIN_SHAPES) else int(2 * radii.max()) + 4
    )
    labels = np.zeros(np.add(allowed.shape, 2 * margin), np.int32)
    forbidden = np.pad(~allowed, margin, mode="edge")
    centers: list[tuple[np.ndarray, float]] = []
    occludes = rng.random() < 0.3
    for radius in np.sort(radii)[::-1]:
        mask = draw_shape(rng, kinds[rng.integers(len(kinds))], radius)
        half = len(mask) // 2
        footprint = mask
        if max_overlap is None:
            footprint = cv2.dilate(mask.view(np.uint8), np.ones((7, 7))) > 0
        for _ in range(8):
            center = rng.uniform(0, allowed.shape)
            if centers and rng.random() < attraction:
                origin, other_radius = centers[rng.integers(len(centers))]
                step = np.exp(2j * np.pi * rng.random()) * (radius + other_radius)
                center = origin + np.array([step.real, step.imag]) * rng.uniform(0.72, 1.05)
            y, x = center.clip(0, np.subtract(allowed.shape, 1)).astype(int) + margin
            window = np.s_[y - half : y + half + 1, x - half : x + half + 1]
            taken = labels[window] > 0
            overlap = np.count_nonzero(taken & footprint)
            if overlap > (max_overlap or 0) * mask.sum() or forbidden[window][footprint].any():
                continue
            centers.append((center, radius))
            own = mask & ~taken
            if overlap and not occludes:  # the overlap is divided evenly
                depth = ndimage.distance_transform_edt
                own |= mask & (depth(~own) < depth(~taken | mask))
            labels[window][own] = len(centers)
            break
    return labels[margin:-margin, margin:-margin].copy()


def draw_tessellation(rng: Rng, shape: tuple[int, int], radius: float) -> np.ndarray:
    """Return warped Voronoi cells, from nearly hexagonal to very unequal."""
    pitch = 1.9 * radius
    y, x = np.mgrid[-1 : shape[0] / pitch / 0.866 + 2, -1 : shape[1] / pitch + 2]
    seeds = pitch * np.column_stack([0.866 * y.ravel(), (x + y % 2 / 2).ravel()])
    seeds += rng.normal(0, pitch * draw_log_uniform(rng, 0.08, 0.5), seeds.shape)
    positions = np.indices(shape).astype(np.float32)
    warp = rng.choice([0, 0.1, 0.25]) * radius
    positions += [warp * draw_texture(rng, shape, radius * rng.uniform(0.7, 2)) for _ in range(2)]
    seeds = np.column_stack([seeds, np.zeros(len(seeds))])
    if rng.random() < 0.5:  # a power diagram, in which a few cells swallow their neighbors
        weights = rng.random(len(seeds)) ** 10
        seeds[:, 2] = pitch * rng.uniform(1, 4) * np.sqrt(1 - weights)
    scale = [1, 1 / draw_log_uniform(rng, 1, 2) ** rng.integers(2), 1]
    points = np.column_stack([*positions.reshape(2, -1), np.zeros(positions[0].size)])
    nearest = spatial.KDTree(seeds * scale).query(points * scale)[1]
    return (nearest.reshape(shape) + 1).astype(np.int32)


def draw_rod_colony(rng: Rng, shape: tuple[int, int], radius: float) -> np.ndarray:
    """Return rods that lie side by side, in rows that bend."""
    y, x = np.indices(shape)
    position = (x + 1j * y) * np.exp(2j * np.pi * rng.random())
    bends = rng.uniform(0.5, 2.5) * radius * draw_texture(rng, shape, 7 * radius)
    row = ((position.imag + bends) // (2 * radius)).astype(int)
    row -= row.min()
    phases, lengths = rng.uniform((0, 5), (1, 11), (row.max() + 1, 2)).T
    column = (position.real / (radius * lengths[row]) + phases[row]) // 1
    return np.unique(1000 * row + column, return_inverse=True)[1].astype(np.int32) + 1


def scatter_ellipsoids(rng: Rng, shape: tuple[int, int, int], radius: float) -> np.ndarray:
    semi_axes = radius * np.array([rng.uniform(0.4, 1.1), 1, 1])
    count = int(np.prod(shape / semi_axes) / 4.2 * draw_log_uniform(rng, 0.05, 0.7)) + 1
    labels, nearest = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    centers, min_distance = [], rng.uniform(1.5, 2.3)
    for center in rng.uniform(0, shape, (min(count, 150), 3)):
        if any(np.linalg.norm((center - c) / semi_axes) < min_distance for c in centers):
            continue
        centers.append(center)
        axes = semi_axes * rng.uniform(0.8, 1.2, 3)
        grid = np.ogrid[tuple(slice(n) for n in shape)]
        distance = sum(((g - c) / a) ** 2 for g, c, a in zip(grid, center, axes, strict=True))
        labels[distance < nearest] = len(centers)
        nearest = np.minimum(nearest, distance)
    return labels
