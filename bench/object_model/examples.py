"""The labelled images that the model is fitted on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage

from .layouts import draw_log_uniform
from .native import Example
from .scenes import SCENE_COUNTS, draw_scene
from .shading import blur, draw_optional

#: The public sets whose licenses allow fitted weights to ship; docs/evaluation.md credits them.
FITTING_SETS = (
    *("nuclei", "particles", "stained-nuclei", "fly-nuclei", "worms", "powder", "carbides"),
    *("phase-cells", "volume", "embryo-volumes"),
)
AUGMENTED_COPY_COUNT = 4
SPACINGS = {"embryo-volumes": (2.2, 1, 1)}


def read_array(path: Path) -> np.ndarray:
    return tifffile.imread(path) if path.suffix == ".tif" else np.array(Image.open(path))


def read_set(directory: Path) -> Iterator[Example]:
    """Yield each of `directory/images` with the labels of its name in `directory/instances`."""
    for path in sorted(directory.glob("images/*")):
        labels = read_array(next(directory.glob(f"instances/{path.stem}.*")))
        spacing = SPACINGS.get(directory.name, (1, 1, 1))
        yield Example(directory.name, read_array(path), labels, spacing)


def rescale_example(example: Example, factor: float) -> Example:
    """The pyramid has a level for each octave, so sizes between them are new to the model."""
    factors = [factor] * example.labels.ndim
    channels = [1] * (example.image.ndim - example.labels.ndim)
    image = ndimage.zoom(example.image, factors + channels, order=1, mode="nearest", grid_mode=True)
    labels = ndimage.zoom(example.labels, factors, order=0, mode="nearest", grid_mode=True)
    return Example(example.domain, image, labels, example.spacing)


def augment_example(example: Example, seed: int) -> Example:
    """Return a rescaled crop, as another camera might take it."""
    rng = np.random.default_rng(seed)
    factor = rng.choice([0.85, 1, 1.2, 1.4, 1.7, 2, 2])
    lengths = np.minimum(example.labels.shape, rng.integers(280, 480, 2) / factor).astype(int)
    center = rng.choice(np.argwhere(example.labels[::4, ::4])) * 4
    starts = (center - lengths // 2).clip(0, example.labels.shape - lengths)
    window = tuple(map(slice, starts, starts + lengths, strict=True))
    image, labels = example.image[window].astype(np.float32), example.labels[window]
    image = (image / image.max()) ** draw_log_uniform(rng, 0.6, 1.6)
    if rng.random() < 0.3:
        image = blur(image, rng.uniform(0.6, 1.5))
    noise = draw_optional(rng, 0.4, 0, 0.25) * image.std()
    image += noise * rng.standard_normal(image.shape, np.float32)
    return rescale_example(Example(example.domain, image, labels), factor)


def mirror_example(example: Example) -> Example:
    """Append the mirror image. An object at the seam and its reflection are one."""
    image, labels = example.image, example.labels.astype(np.int32)
    reflected = np.arange(labels.max() + 1) + labels.max()
    reflected[labels[:, -1]] = labels[:, -1]
    reflected[0] = 0
    return Example(
        example.domain,
        np.hstack([image, image[:, ::-1]]),
        np.hstack([labels, reflected[labels][:, ::-1]]),
    )


def crop_example(example: Example, seed: int) -> Example:
    """Return a frame of a few times the size of one object."""
    rng = np.random.default_rng(seed)
    boxes = [box for box in ndimage.find_objects(example.labels) if box]
    if not boxes:
        return example
    box = boxes[rng.integers(len(boxes))]
    size = max(axis.stop - axis.start for axis in box)
    margins = (4 + size * rng.uniform(0.2, 2, (2, 2))).astype(int)
    window = tuple(
        slice(max(axis.start - before, 0), axis.stop + after)
        for axis, (before, after) in zip(box, margins, strict=True)
    )
    return Example(example.domain, example.image[window], example.labels[window])


def list_real_examples(data_directory: Path) -> list[Example]:
    real = [example for name in FITTING_SETS for example in read_set(data_directory / name)]
    planar = [example for example in real if example.labels.ndim == 2]
    augmented = [augment_example(e, seed) for seed, e in enumerate(AUGMENTED_COPY_COUNT * planar)]
    reduced = [rescale_example(example, 0.7) for example in real]
    mirrored = [mirror_example(e) if e.labels.ndim == 2 else e for e in reduced]
    return real + mirrored + augmented


def list_variants(example: Example, seed: int) -> list[Example]:
    """Vary the frame and the scale of a drawn scene, on which its objects must not depend."""
    if example.labels.ndim == 3:
        return [example]
    is_small = example.labels.size < 300**2
    match seed % 12:
        case 0 | 6 if is_small:
            return [rescale_example(example, 2 if seed % 12 else 1.4)]
        case 1:
            return [mirror_example(example)]
        case 2 | 5 | 8:
            return [example, crop_example(example, seed)]
    return [example]


def list_examples(data_directory: Path) -> list[Example]:
    drawn = [
        variant
        for kind, (draw, count) in enumerate(SCENE_COUNTS.items())
        for seed in range(count)
        for variant in list_variants(Example(draw.__name__, *draw_scene(kind, seed)), seed)
    ]
    return list_real_examples(data_directory) + drawn
