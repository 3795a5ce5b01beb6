"""Synthetic images for the demo, so that it needs no input file."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from .._render.palette import Rgb

IMAGE_SIZE = 640, 480
#: The (top, left, bottom, right) of the house in `draw_house`.
HOUSE_BOX = 190, 70, 425, 330

_PAGE_TEXT = """The river rose early that spring,
and carried away two bridges
below the mill. Every farmer
brought timber, rope or bread
for those who worked through
the nights, until the road was
open again in March."""


def draw_house() -> Rgb:
    """Draw a house and a tree in front of mountains."""
    image = Image.new("RGB", IMAGE_SIZE, (150, 195, 240))
    draw = ImageDraw.Draw(image)
    draw.ellipse((470, 30, 590, 150), (252, 232, 130))
    draw.polygon([(-40, 330), (170, 110), (290, 240), (370, 180), (560, 330)], (112, 116, 140))
    draw.ellipse((-260, 290, 900, 760), (92, 158, 70))
    draw.rectangle((110, 290, 290, 410), (250, 232, 150))
    draw.polygon([(85, 292), (200, 205), (315, 292)], (160, 45, 38))
    draw.rectangle((178, 335, 226, 410), (150, 48, 38))
    draw.rectangle((486, 330, 514, 425), (88, 52, 34))
    draw.ellipse((425, 200, 575, 350), (28, 84, 44))
    return _simulate_camera(image, min_illumination=0.88)


def draw_cells(count: int = 60, seed: int = 0) -> Rgb:
    """Draw `count` bright nuclei, some of them touching, on a dark background."""
    rng, image = np.random.default_rng(seed), Image.new("L", IMAGE_SIZE, 15)
    draw, centers = ImageDraw.Draw(image), np.empty((0, 2))
    while len(centers) < count:
        center, radii = rng.uniform(20, np.subtract(IMAGE_SIZE, 20)), rng.uniform(14, 19, 2)
        if np.all(np.hypot(*(centers - center).T) > 30):
            centers = np.vstack([centers, center])
            draw.ellipse([*(center - radii), *(center + radii)], int(rng.integers(120, 200)))
    return _simulate_camera(image, min_illumination=0.8)


def draw_page() -> Rgb:
    """Draw text on stained, unevenly lit paper."""
    stain = Image.new("L", IMAGE_SIZE, 235)
    ImageDraw.Draw(stain).ellipse((90, 170, 340, 400), 160)
    page = stain.filter(ImageFilter.GaussianBlur(14))
    ImageDraw.Draw(page).text((40, 45), _PAGE_TEXT, 45, ImageFont.load_default(36), spacing=22)
    return _simulate_camera(page, min_illumination=0.4)


def _simulate_camera(image: Image.Image, min_illumination: float) -> Rgb:
    """Blur `image`, dim it linearly to `min_illumination` at its right edge, and add noise."""
    pixels = np.atleast_3d(np.asarray(image.filter(ImageFilter.GaussianBlur(0.8))))
    shaded = pixels * np.linspace(1, min_illumination, image.width)[:, None]
    noisy = shaded + np.random.default_rng(0).normal(0, 5, shaded.shape)
    return np.asarray(noisy.clip(0, 255), np.uint8).squeeze()
