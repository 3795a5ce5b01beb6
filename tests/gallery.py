"""The files that docs/gallery.md works on, and its tasks."""

import re
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data

from spectralcut.cli.demo_scenes import draw_cells, draw_page

PAGE = Path(__file__).parent.parent / "docs/gallery.md"
NUCLEI = {"A1": 60, "A2": 25, "A3": 0}
PHASES = 0.2, 0.65, 0.15
FOCI = 3, 0, 5, 1, 2, 4
DAB_FRACTION = 0.25


def read_tasks():
    """Return each task's code, by the name of its image."""
    found = re.findall(
        r"```python\n(.*?)```.*?\(images/(.*?)\)", PAGE.read_text("utf-8"), re.DOTALL
    )
    return {image: code for code, image in found}


def draw_rock(shape=(24, 200, 200)):
    """Draw pores, grains and dense grains in a round core, with zeros around it."""
    rng = np.random.default_rng(0)
    pores, dense = ndimage.gaussian_filter(rng.standard_normal((2, *shape)), (0, 5, 5, 5))
    core = np.hypot(*(np.indices(shape[1:]) - shape[1] / 2)) < shape[1] / 2 - 4
    is_pore = pores < np.quantile(pores[:, core], PHASES[0])
    dense[is_pore] = -np.inf
    levels = np.select([is_pore, dense > np.quantile(dense[:, core], 1 - PHASES[2])], [9, 40], 24)
    scan = ndimage.gaussian_filter(1000.0 * levels, 0.7) + rng.normal(0, 1500, shape)
    return (scan * core).astype(np.uint16)


def draw_field(seed, foci_counts=FOCI, nucleus_radius=11, cell_radius=26):
    """Draw channels of nuclei, cell bodies and foci, with a cell for each of `foci_counts`."""
    rng, shape = np.random.default_rng(seed), (128, 64 * ((len(foci_counts) + 1) // 2))
    y, x = np.indices(shape)
    nuclei, bodies, foci = np.zeros((3, *shape))
    for index, count in enumerate(foci_counts):
        row, column = divmod(index, shape[1] // 64)
        center_y, center_x = 32 + 64 * row, 32 + 64 * column
        distances = np.hypot(y - center_y, x - center_x)
        nuclei += 400 * (distances < nucleus_radius)
        bodies += 150 * (distances < cell_radius)
        for angle in rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, count, endpoint=False):
            offsets = y - center_y - 18 * np.sin(angle), x - center_x - 18 * np.cos(angle)
            foci += 300 * np.exp(-(np.hypot(*offsets) ** 2) / 4.5)
    channels = [*ndimage.gaussian_filter([nuclei, bodies], (0, 1, 1)), foci]
    return rng.poisson(np.add(channels, 30)).astype(np.uint16)


def draw_dab_section(size=256, pitch=32):
    """Draw a grid of nuclei in hematoxylin, of which a fraction `DAB_FRACTION` also have DAB."""
    rng, count = np.random.default_rng(0), (size // pitch) ** 2
    y, x = np.indices((size, size))
    densities = np.zeros((size, size, 2))
    for index, is_positive in enumerate(rng.permutation(count) < DAB_FRACTION * count):
        center = np.add(divmod(index, size // pitch), 0.5) * pitch + rng.uniform(-5, 5, 2)
        densities[np.hypot(y - center[0], x - center[1]) < rng.uniform(7, 9)] = (
            0.5,
            0.6 * is_positive,
        )
    densities = ndimage.gaussian_filter(densities, (1, 1, 0)) + np.array([0.04, 0])
    rgb = 245 * 10 ** -(densities @ [[0.65, 0.70, 0.29], [0.27, 0.57, 0.78]])  # Ruifrok's vectors
    return (rgb + rng.normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8)


def write_inputs():
    """Write the input files into the working directory."""
    for directory in "plate", "ct", "scans", "fields":
        Path(directory).mkdir()
    for seed, (well, count) in enumerate(NUCLEI.items()):
        tifffile.imwrite(f"plate/{well}.tif", draw_cells(count, seed))
    for index, plane in enumerate(draw_rock()):
        tifffile.imwrite(f"ct/slice{index}.tif", plane)
    for channel, pixels in enumerate(draw_field(0), 1):
        tifffile.imwrite(f"fields/A1_w{channel}.tif", pixels)
    Image.fromarray(draw_dab_section()).save("ki67.png")
    Image.fromarray(draw_page()).save("scans/letter.jpg", quality=90, dpi=(300, 300))
    Image.fromarray(data.coffee()).save("photo.jpg", quality=95)
    Image.fromarray(data.immunohistochemistry()).save("tissue.png")
