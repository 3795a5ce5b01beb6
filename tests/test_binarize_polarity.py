"""`binarize` inverts negatives and banners, and nothing else."""

import functools

import numpy as np
import pytest
from scipy import ndimage

import page_elements
import pages
import spectralcut as sc
from pages import draw_text
from reference.masks import compute_f1
from scenes import add_noise, simulate_scan

render = functools.cache(pages.render)


@pytest.mark.parametrize("defect", ["stains", "banner", "table"])
def test_a_negative_gives_the_same_page(defect):
    scan = render(defect, 150, seed=1).scan
    assert np.array_equal(sc.binarize(~scan).labels, sc.binarize(scan).labels)


@functools.cache
def draw_faint_page():
    """Return the intensities of a gray sheet with faint text, and the text."""
    lines = "\n".join(["A quiet fox jumps over the lazy dog"] * 9)
    ink = draw_text(lines, 36, (480, 700), (40, 50))
    return np.where(ink, 101.0, 125.0), ink


def add_dust(page):
    page = page.copy()
    for y, x in [(30, 100), (200, 670), (455, 300)]:
        page[y : y + 8, x : x + 6] = 255, 255, 255, 0, 0, 0
    return page


def add_vignette(page):
    y, x = np.mgrid[-1 : 1 : page.shape[0] * 1j, -1 : 1 : page.shape[1] * 1j]
    return page * (1 - 0.25 * (y**2 + x**2))


def add_margin(page, intensity):
    return np.pad(page[20:-20, 20:-20], 20, constant_values=intensity)


@pytest.mark.parametrize("is_negative", [False, True])
@pytest.mark.parametrize(
    "degrade",
    [
        add_dust,
        add_vignette,
        lambda page: page * np.linspace(0.6, 1, page.shape[1]),
        lambda page: add_margin(page, 20),
        lambda page: add_margin(page, 255),
    ],
    ids=["dust", "vignette", "ramp", "black margin", "white margin"],
)
def test_faint_text_keeps_its_polarity(degrade, is_negative):
    page, ink = draw_faint_page()
    scan = add_noise(ndimage.gaussian_filter(degrade(page), 0.6), 1)
    assert compute_f1(sc.binarize(~scan if is_negative else scan).ink, ink) > 0.85


def test_a_slanted_banner_leaves_no_outline():
    scan, ink, _ = render("banner", 300, seed=1)
    scan = ndimage.rotate(scan, 3, order=1, cval=pages.PAPER)
    ink = ndimage.rotate(ink, 3, order=0)
    actual = sc.binarize(scan).ink
    assert compute_f1(actual, ink) > 0.85
    assert not actual[~ndimage.binary_dilation(ink, iterations=3)].any()


@pytest.mark.parametrize(("background", "table"), [(150, 230), (30, 25)])
def test_a_gray_banner_and_one_that_meets_the_table(background, table):
    ink = render("none", 150, seed=1).ink
    page = np.where(ink, 30, 230)
    page[30:66] = np.where(ink[30:66], 235, background)
    actual = sc.binarize(simulate_scan(np.pad(page, 40, constant_values=table))).ink
    assert compute_f1(actual[:106], np.pad(ink, 40)[:106]) > 0.8


def test_a_ruled_table_under_a_banner_keeps_its_lines_and_words():
    ink = render("none", 150, seed=1).ink
    grid = np.zeros_like(ink)
    grid[95:340:30, 20:-20] = grid[66:336, [20, 300, -21]] = True
    page = np.where(ink | ndimage.binary_dilation(grid), 30, 230)
    page[30:66, 20:-20] = np.where(ink[30:66, 20:-20], 235, 30)
    assert sc.binarize(simulate_scan(page)).ink[70:][(ink | grid)[70:]].mean() > 0.97


def test_a_bold_heading_is_neither_hollow_nor_a_banner():
    text = render("none", 300, seed=1).ink
    heading = draw_text("B8 Box", 220, (300, text.shape[1]), (60, 10), stroke_width=10)
    actual = sc.binarize(simulate_scan(np.where(np.vstack([heading, text]), 30, 225))).ink
    assert compute_f1(actual[:300], heading) > 0.97


@pytest.mark.parametrize("font_size", [40, 90])
def test_a_cropped_bold_word_is_not_inverted(font_size):
    word = draw_text("B86", font_size, (150, 250), (10, 10), stroke_width=font_size // 20)
    ink = np.pad(word[ndimage.find_objects(word.view(np.uint8))[0]], 8)
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 30, 230))).ink, ink) > 0.9


@pytest.mark.parametrize("word", ["STOP", "SALE", "Open 24"])
@pytest.mark.parametrize("margin", [0, 8])
def test_a_tight_crop_of_bold_light_letters_is_inverted(word, margin):
    letters = draw_text(word, 110, (200, 520), (20, 0), stroke_width=4)
    ink = np.pad(letters[ndimage.find_objects(letters.view(np.uint8))[0]][:, :-8], margin)
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 240, 70))).ink, ink) > 0.9


@pytest.mark.parametrize("margin", [4, 8])
def test_bold_text_and_a_code_in_a_tight_frame_are_not_inverted(margin):
    word = draw_text("Reason", 120, (200, 520), (20, 0), stroke_width=7)
    for content in (word, page_elements.draw_matrix_code(np.random.default_rng(0))):
        content = np.pad(content[ndimage.find_objects(content.view(np.uint8))[0]], margin)
        scan = simulate_scan(np.where(np.pad(content, 5, constant_values=True), 30, 230))
        assert compute_f1(sc.binarize(scan).ink[5:-5, 5:-5], content) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_the_light_blotches_of_a_shaded_page_are_not_letters(seed):
    y, x = np.indices((300, 600))
    centers = np.random.default_rng(seed).uniform((80, 80), (220, 520), (5, 2))
    light = np.max([np.exp(-((y - a) ** 2 + (x - b) ** 2) / 5000) for a, b in centers], axis=0)
    ink = np.any([draw_text("mil", 40, y.shape, (b - 25, a - 20)) for a, b in centers], axis=0)
    actual = sc.binarize(simulate_scan((100 + 70 * light) * (1 - 0.3 * ink))).ink
    assert actual[ink].mean() > 0.9 and actual.sum() < 2 * ink.sum()


def test_a_code_on_a_label_is_not_inverted_by_a_dark_background():
    code = page_elements.draw_matrix_code(np.random.default_rng(0))
    label = np.pad(np.where(code, 30, 230), 14, constant_values=230)
    ink = sc.binarize(simulate_scan(np.pad(label, 100, constant_values=40))).ink
    assert compute_f1(ink, np.pad(code, 114)) > 0.9


def test_a_gray_cover_keeps_its_light_title_and_its_dark_subtitle():
    title = draw_text("SEASONS", 90, (400, 520), (30, 30), stroke_width=2)
    subtitle = draw_text("A field guide, second edition", 32, (400, 520), (30, 280))
    ink = sc.binarize(simulate_scan(np.select([title, subtitle], [250, 40], 145))).ink
    assert compute_f1(ink[:200], title[:200]) > 0.9
    assert compute_f1(ink[200:], subtitle[200:]) > 0.85


def test_dim_lines_between_bright_ones_in_dark_mode():
    lines = [draw_text("return total / count if count else 0", 16, (24, 300), (9, 3))] * 9
    intensities = np.repeat([225, 225, 130] * 3, 24)[:, None]
    ink = np.vstack(lines)
    actual = sc.binarize(simulate_scan(np.where(ink, intensities, 30))).ink
    assert actual[ink & (intensities == 130)].mean() > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_noise_does_not_invert_a_shaded_page_with_only_a_solid_area(seed):
    ink = np.zeros((400, 500), bool)
    ink[60:300, 60:300] = True
    page = np.where(ink, 40, 230) * np.linspace(1, 0.65, 500)
    scan = np.random.default_rng(seed).normal(page, 1.5).astype(np.uint8)
    assert compute_f1(sc.binarize(scan).ink, ink) > 0.99


def test_concave_holes_that_form_no_word_do_not_invert_a_solid_area():
    y, x = np.indices((120, 480))
    dy, dx = y - 60, x % 80 - 40
    star = np.hypot(dy, dx) < 17 + 8 * np.cos(5 * np.arctan2(dy, dx))
    ink = np.pad(~star, 100)
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 30, 230))).ink, ink) > 0.99
