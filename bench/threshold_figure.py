"""Draws photographs in three to six classes by each method, for docs/threshold-methods.md."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

import spectralcut as sc

ROWS = {"camera": 3, "astronaut": 4, "coins": 5, "coffee": 6}
METHODS = ["auto", "dcut", "otsu", "kapur", "kittler"]
TILE_SIZE = 200
CAPTION_HEIGHT = 20
GAP = 4


def render_class_means(gray: np.ndarray, result: sc.ThresholdResult) -> np.ndarray:
    means = np.bincount(result.labels.ravel(), gray.ravel()) / result.counts
    return means.round().astype(np.uint8)[result.labels]


def draw_sheet() -> Image.Image:
    width, height = TILE_SIZE + GAP, TILE_SIZE + CAPTION_HEIGHT
    sheet = Image.new("L", (width * (len(METHODS) + 1) - GAP, height * len(ROWS)), "white")
    draw = ImageDraw.Draw(sheet)
    for row, (name, classes) in enumerate(ROWS.items()):
        gray = np.asarray(
            ImageOps.fit(
                Image.fromarray(getattr(data, name)()).convert("L"), (TILE_SIZE, TILE_SIZE)
            )
        )
        tiles = {f"{classes} classes": gray}
        for method in METHODS:
            result = sc.threshold(gray, classes, method=method)
            tiles[f"{method}: {' '.join(map(str, result.thresholds))}"] = render_class_means(
                gray, result
            )
        for column, (caption, tile) in enumerate(tiles.items()):
            left, top = column * width, row * height
            draw.text((left, top + GAP), caption, "black", ImageFont.load_default(13))
            sheet.paste(Image.fromarray(tile), (left, top + CAPTION_HEIGHT))
    return sheet


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.threshold_figure", description=__doc__)
    parser.add_argument("output", type=Path, help="a PNG file")
    draw_sheet().save(parser.parse_args().output, optimize=True)
