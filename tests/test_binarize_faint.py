"""`binarize` keeps faint writing, and leaves blank paper white."""

import functools
import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import pages
import spectralcut as sc
from pages import draw_text
from reference.masks import compute_f1
from scenes import add_noise, simulate_scan

render = functools.cache(pages.render)


@pytest.mark.parametrize(("paper", "intensity"), [(255, 225), (130, 105), (240, 215)])
@pytest.mark.parametrize("font_size", [24, 50])
def test_faint_text_on_paper_without_noise_is_not_lost(font_size, paper, intensity):
    ink = draw_text("Pale gray text\nin a screenshot", font_size, (200, 420), (20, 20), 1)
    page = ndimage.gaussian_filter(np.where(ink, float(intensity), paper), 0.5)
    assert compute_f1(sc.binarize(page.round().astype(np.uint8)).ink, ink) > 0.9


@pytest.mark.parametrize("noise", [0.5, 1.5])
@pytest.mark.parametrize("blur", [2, 3])
def test_faint_text_with_wide_edges_is_not_lost(blur, noise):
    ink = draw_text("Faded ink\non a large\nold page", 200, (801, 1101), (40, 30))
    scan = add_noise(ndimage.gaussian_filter(np.where(ink, 105.0, 130.0), blur), noise)
    valid = np.indices(ink.shape)[1] < 1090
    page = sc.binarize(scan, mask=valid)
    assert compute_f1(page.ink, ink) > 0.85
    assert np.array_equal(page.labels == sc.INVALID, ~valid)
    assert page.counts.tolist() == np.bincount(page.labels[valid]).tolist()


@pytest.mark.parametrize("noise", [2, 4, 6])
@pytest.mark.parametrize("color", [(120, 90, 20), (40, 90, 160), (150, 60, 60)])
def test_the_noise_of_a_colored_solid_area_is_not_faint_text(color, noise):
    ink = draw_text("Figure 1 shows a box", 30, (500, 700), (100, 30))
    page = np.where(ink[..., None], 20, np.full(3, 235))
    page[120:400, 100:600] = color
    assert sc.binarize(add_noise(page, noise)).ink[122:398, 102:598].all()


def test_small_pale_marks_are_not_writing():
    paper = np.full((300, 300), 220)
    for y, x in np.random.default_rng(0).integers(10, 290, (4, 2)):
        paper[y : y + 3, x : x + 3] = 165
    assert sc.binarize(simulate_scan(paper)).blank


@pytest.mark.parametrize(("paper", "contrast"), [(105, 20), (210, 24)])
def test_a_small_crop_of_faint_writing_is_not_blank(paper, contrast):
    ink = draw_text("on", 48, (96, 96), (15, 15))
    assert compute_f1(sc.binarize(simulate_scan(paper - contrast * ink)).ink, ink) > 0.75


def test_strong_noise_is_blank():
    assert sc.binarize(add_noise(np.full((400, 400), 150), 50)).blank


@pytest.mark.parametrize("intensity", [160, 175])
def test_pencil_beside_black_print(intensity):
    text = render("none", 150, seed=1).ink[:200]
    y, x = np.indices(text.shape)
    pencil = (abs(y % 40 - 20 - 10 * np.sin(x / 4)) < 3.5) & (x % 90 > 20)
    grain = np.random.default_rng(0).normal(intensity, 15, text.shape)
    page = np.vstack([np.where(text, 30, 235), np.where(pencil, grain, 235)])
    ink = sc.binarize(simulate_scan(ndimage.gaussian_filter(page, 0.4))).ink
    assert ink[200:][pencil].mean() > 0.85


@pytest.mark.parametrize("size", [8, 12, 18])
def test_small_gray_squares_alone_are_ink(size):
    ink = (np.indices((150, 150)) % 50 // size == 1).all(axis=0)
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 150, 220))).ink, ink) > 0.85


def test_a_page_number_alone_is_ink():
    ink = draw_text("4", 18, (300, 300), (140, 250))
    assert sc.binarize(simulate_scan(np.where(ink, 90, 235))).ink[ink].all()


def compress_as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)


@pytest.mark.parametrize("noise", [0, 2, 5, 15])
@pytest.mark.parametrize(
    "transform",
    [
        lambda paper: paper,
        np.invert,
        compress_as_jpeg,
        lambda paper: paper.astype(np.uint16) * 257,
        lambda paper: paper * np.linspace(0.4, 1, paper.shape[1]),
        lambda paper: np.pad(paper, 60, constant_values=15),
    ],
    ids=["plain", "black", "jpeg", "16 bits", "shadow", "table"],
)
def test_a_page_without_writing_is_white(transform, noise):
    page = sc.binarize(transform(add_noise(np.full((500, 400), 210), noise)))
    assert page.blank and page.labels.min() == 1
