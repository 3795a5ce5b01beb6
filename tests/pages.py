"""Rendered pages of known text, each with one defect."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

DEFECTS = (
    *("none", "stains", "show-through", "shadow", "faint", "negative", "banner"),
    *("highlighter", "colored paper", "table", "margin"),
)
WORDS = """the river rose early that spring and carried away two bridges below our mill while every
farmer from Eastwick brought timber rope or bread for those who worked through many nights until
March 1874 when judge Quincy fixed a just price of 365 pounds""".split()  # noqa: SIM905
INK, PAPER = 35, 230
LINES, PITCH, TOP = 10, 0.2, 0.25  # in inches, as all lengths here


class Page(NamedTuple):
    scan: np.ndarray
    ink: np.ndarray  #: the pixels of which the letters fill more than half
    text: str


def _draw_text_lines(rng, dpi):
    """Return the fraction of each pixel that lines of 11-point type fill, and their text."""
    oversampling = max(1, 600 // dpi)
    inch = dpi * oversampling
    canvas = Image.new("L", (4 * inch, int(2.5 * inch)))
    draw, font, lines = ImageDraw.Draw(canvas), ImageFont.load_default(inch * 11 / 72), []
    for line in range(LINES):
        words = list(rng.choice(WORDS, 12))
        while font.getlength(" ".join(words)) > 3.5 * inch:
            words.pop()
        lines.append(" ".join(words))
        draw.text((inch / 4, (TOP + line * PITCH) * inch), lines[-1], 255, font)
    return np.asarray(canvas.reduce(oversampling), np.float32) / 255, "\n".join(lines)


def render(defect="none", dpi=300, seed=0):
    """Return a page of 4 by 2.5 inches, with a scanner's blur and noise."""
    rng = np.random.default_rng(seed)
    coverage, text = _draw_text_lines(rng, dpi)
    y, x = (axis.astype(np.float32) / dpi for axis in np.indices(coverage.shape, sparse=True))
    line = (y - TOP + 0.01) // PITCH
    paper, ink, illumination = np.float32(PAPER), np.float32(INK), np.float32(1)
    match defect:
        case "stains":
            for center_y, center_x, radius in rng.uniform((0, 0, 0.2), (2.5, 4, 0.6), (5, 3)):
                depth = radius - np.hypot(y - center_y, x - center_x)
                illumination = illumination * (1 - 0.3 * np.clip(depth / 0.04, 0, 1))
        case "show-through":
            verso = np.roll(_draw_text_lines(rng, dpi)[0][:, ::-1], dpi // 12, axis=0)
            illumination = 1 - 0.4 * ndimage.gaussian_filter(verso, dpi / 150)
        case "shadow":
            illumination = (1 - 0.55 * np.clip((x + y / 2 - 2.5) / 0.1, 0, 1)) * (1 - y / 10)
        case "faint":
            ink = np.where(line >= 7, 160, ink)
        case "negative":
            paper, ink = ink, paper
        case "banner":
            banner = (line < 1) & (y > 0.15) & (abs(x - 2) < 1.9)
            paper, ink = np.where(banner, ink, paper), np.where(banner, paper, ink)
        case "table":
            paper = np.float32(190)
    scan = (paper + (ink - paper) * coverage) * illumination
    match defect:
        case "highlighter":
            scan = np.dstack([scan] * 3)
            for marked, tint in {1: (1, 1, 0.2), 4: (1, 0.35, 0.8), 7: (0.3, 0.9, 0.4)}.items():
                scan[(line == marked) & (abs(x - 1.7) < 1.2)] *= tint
        case "colored paper":
            scan = scan[..., None] * np.float32([0.95, 0.45, 0.4])
        case "table":
            scan, coverage = np.pad(scan, dpi // 2, constant_values=45), np.pad(coverage, dpi // 2)
        case "margin":
            scan[(x < 0.1 + y / 50) | (y > 2.45)] = 10
    scan = ndimage.gaussian_filter(scan, max(0.4, dpi / 400), axes=(0, 1))
    scan += 3 * rng.standard_normal(scan.shape, np.float32)
    return Page(np.rint(scan).clip(0, 255).astype(np.uint8), coverage > 0.5, text)


def draw_text(text, size, shape, origin, stroke_width=0):
    canvas = Image.new("L", shape[::-1])
    ImageDraw.Draw(canvas).text(
        origin, text, 255, ImageFont.load_default(size), stroke_width=stroke_width
    )
    return np.asarray(canvas) > 127
