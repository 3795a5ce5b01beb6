"""Benchmark inputs, from the images that scikit-image ships."""

import numpy as np
from PIL import Image
from skimage import data


def load_photograph(name: str, height: int, width: int | None = None) -> np.ndarray:
    """A bundled image at any size. Enlarging smooths it, so a little sensor noise goes back in."""
    source = Image.fromarray(getattr(data, name)())
    size = (width or height, height)
    image = np.asarray(source.resize(size, Image.Resampling.BICUBIC))
    if height <= source.height:
        return image.copy()
    noise = np.random.default_rng(0).integers(-2, 3, image.shape, dtype=np.int16)
    return (image + noise).clip(0, 255).astype(np.uint8)
