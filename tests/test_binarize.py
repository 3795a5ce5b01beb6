"""`binarize` on rendered pages."""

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


@pytest.mark.parametrize("dpi", [100, 150, 300])
@pytest.mark.parametrize("defect", pages.DEFECTS)
def test_every_line_survives_each_defect(defect, dpi):
    scan, ink, _ = render(defect, dpi, seed=1)
    actual = sc.binarize(scan).ink
    assert compute_f1(actual, ink) > (0.85 if dpi == 100 else 0.9)
    lines, _ = ndimage.label(ink.any(axis=1))
    assert all(compute_f1(actual[rows], ink[rows]) > 0.75 for rows in ndimage.find_objects(lines))


@pytest.mark.parametrize("defect", ["show-through", "faint", "banner"])
def test_a_high_resolution_scan(defect):
    scan, ink, _ = pages.render(defect, 600, seed=1)
    assert compute_f1(sc.binarize(scan).ink, ink) > 0.92


@pytest.mark.parametrize("table", [0, 60, 255])
def test_a_table_leaves_no_ink(table):
    ink = render("none", 150, seed=1).ink
    actual = sc.binarize(
        simulate_scan(np.pad(np.where(ink, 40, 180), 90, constant_values=table))
    ).ink
    assert compute_f1(actual, np.pad(ink, 90)) > 0.85
    assert not actual[~ndimage.binary_dilation(np.pad(ink, 90), iterations=3)].any()


def test_a_black_grid_is_ink_and_does_not_hide_pale_writing():
    text = render("none", 300, seed=1).ink
    grid = np.zeros_like(text)
    grid[20:-20, 20:-20] = True
    grid[28:-28, 28:-28] = False
    actual = sc.binarize(simulate_scan(np.select([grid, text], [0, 185], 230))).ink
    assert compute_f1(actual, text | grid) > 0.9


@pytest.mark.parametrize("light", [False, True])
def test_one_word_on_a_large_page(light):
    ink = draw_text("Seite 9", 30, (1500, 1100), (800, 1400))
    scan = simulate_scan(np.where(ink ^ light, 50, 220))
    actual = sc.binarize(scan).ink
    assert actual[ink].mean() > 0.98
    assert not actual[~ndimage.binary_dilation(ink, np.ones((3, 3)))].any()


@pytest.mark.parametrize("name", page_elements.ELEMENTS)
def test_each_element_is_preserved_alone_and_in_color_beside_black_text(name):
    rng = np.random.default_rng(0)
    color = ("red", "blue", "green")[len(name) % 3]
    for names, colors in [([name], ["black"]), (["text", name], ["black", color])]:
        scan, truth = page_elements.render_elements(names, colors, rng)
        assert page_elements.is_content_preserved(sc.binarize(scan).ink, truth)


def test_a_blurred_barcode_keeps_every_bar():
    bars = np.repeat(np.arange(41) % 2 == 0, 2 * np.random.default_rng(3).choice([1, 2, 4], 41))
    label = np.pad(np.tile(np.where(bars, 30.0, 230), (100, 1)), 50, constant_values=230)
    ink = sc.binarize(add_noise(ndimage.gaussian_filter(label, 1.1), 2)).ink
    assert {ndimage.label(row)[1] for row in ink[60:140]} == {21}


def test_a_stroke_with_soft_edges_is_ink():
    ink = draw_text("Ink", 260, (400, 560), (80, 40), stroke_width=10)
    scan = ndimage.gaussian_filter(np.where(ink, 40.0, 235), 10)
    assert compute_f1(sc.binarize(add_noise(scan, 1)).ink, ink) > 0.85


def test_a_headline_does_not_thicken_small_print():
    scan, ink, _ = render("none", 100, seed=1)
    headline = np.vstack([draw_text("SALE", 130, (160, 400), (30, 0), stroke_width=4)] * 3)
    below = sc.binarize(np.vstack([simulate_scan(np.where(headline, 35, 230)), scan])).ink[480:]
    assert compute_f1(below, ink) > compute_f1(sc.binarize(scan).ink, ink) - 0.05


def test_a_saturated_spot_does_not_set_the_scale():
    scan = render("none", 150, seed=1).scan.astype(np.uint16) * 4
    expected = sc.binarize(scan).ink
    scan[4:8, 4:8] = 65535
    assert compute_f1(sc.binarize(scan).ink, expected) > 0.98


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("defect", ["none", "stains"])
def test_debris_of_varying_values_does_not_set_the_scale(sign, defect):
    scan = render(defect, 150, seed=1).scan.astype(np.float32)
    expected = sc.binarize(scan).ink
    scan[4:14, 4:14] = sign * np.random.default_rng(0).uniform(3000, 9000, (10, 10))
    assert compute_f1(sc.binarize(scan).ink[20:], expected[20:]) > 0.97


@pytest.mark.parametrize("noise", [0.001, 0.01])
@pytest.mark.parametrize("contrast", [-0.4, 0.4])
def test_sparse_text_in_floats_is_not_debris(noise, contrast):
    ink = draw_text("Seite 9", 40, (400, 500), (100, 200), stroke_width=1)
    page = np.random.default_rng(0).normal(0.5 + contrast * ink, noise)
    assert compute_f1(sc.binarize(page).ink, ink) > 0.95


def test_the_boundary_on_a_clean_page_is_a_contour_of_constant_intensity():
    ink = draw_text("Recife, 14 de maio", 40, (120, 400), (20, 30))
    scan = add_noise(ndimage.gaussian_filter(np.where(ink, 20.0, 210), 0.8), 2)
    actual = sc.binarize(scan).ink
    assert max(compute_f1(actual, scan < level) for level in range(110, 160, 2)) > 0.98


def test_a_blurred_barcode_keeps_the_widths_of_its_bars():
    bars = np.repeat(np.arange(61) % 2 == 0, 3 * np.random.default_rng(0).integers(1, 5, 61))
    truth = np.pad(np.tile(bars, (100, 1)), 40)
    scan = add_noise(ndimage.gaussian_filter(np.where(truth, 90.0, 200), 1.2), 2)
    assert sc.binarize(scan).ink.sum() == pytest.approx(truth.sum(), rel=0.06)


@pytest.mark.parametrize("name", ["halftone", "crossword"])
def test_a_gray_pattern_beside_black_text_is_not_clutter(name):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        scan, truth = page_elements.render_elements(["text", name], ["black", "gray"], rng)
        assert page_elements.is_content_preserved(sc.binarize(scan).ink, truth)


def test_a_stain_with_a_softer_border_than_the_text_is_paper():
    ink = np.pad(render("none", 150, seed=1).ink, ((0, 200), (0, 0)))
    radius = np.hypot(*(np.indices(ink.shape) - np.reshape((470, 300), (2, 1, 1))))
    stain = 1 - 0.4 * np.clip((70 - radius) / 10, 0, 1)
    assert not sc.binarize(simulate_scan(np.where(ink, 30, 230) * stain)).ink[380:].any()


@pytest.mark.parametrize("transmission", [0.2, 0.3, 0.5])
@pytest.mark.parametrize("top", [0, 150])
def test_text_in_a_deep_shadow_with_a_sharp_edge(transmission, top):
    ink = render("none", 150, seed=1).ink
    y, x = np.indices(ink.shape)
    is_shaded = (abs(x - 250 - 0.3 * y) < 70) & (y >= top)
    gain = ndimage.gaussian_filter(np.where(is_shaded, transmission, 1), 2)
    actual = sc.binarize(simulate_scan(np.where(ink, 30, 230) * gain)).ink
    assert compute_f1(actual & is_shaded, ink & is_shaded) > 0.8


def test_a_solid_area_stays_ink_at_the_border_and_in_a_shadow():
    ink = render("none", 150, seed=1).ink.copy()
    ink[150:230, 260:340] = ink[60:140, -110:] = True
    gain = np.where(abs(np.arange(ink.shape[1]) - 300) < 110, 0.5, 1)
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 20, 230) * gain)).ink, ink) > 0.92


@pytest.mark.parametrize("seed", range(4))
def test_a_highlighter_of_half_the_intensity_of_the_paper_leaves_no_solid_area(seed):
    ink = render("none", 150, seed=1).ink
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=ink.shape), 8)
    gain = np.ones(ink.shape)
    gain[100:150, 60:500] = (0.5 + 0.02 * field / field.std())[100:150, 60:500]
    actual = sc.binarize(simulate_scan(np.where(ink, 30, 230) * gain)).ink
    assert not actual[~ndimage.binary_dilation(ink, iterations=3)].any()


@pytest.mark.parametrize("angle", [5, 12, 30])
def test_the_corners_around_a_rotated_page_are_margin(angle):
    scan, ink, _ = render("none", 150, seed=1)
    ink = ndimage.rotate(ink, angle, reshape=False, order=0)
    actual = sc.binarize(ndimage.rotate(scan, angle, reshape=False, order=1)).ink
    assert np.count_nonzero(actual & ~ndimage.binary_dilation(ink, iterations=3)) < ink.sum() / 25


@pytest.mark.parametrize("seed", range(3))
def test_decimal_points_in_a_table_with_gray_rows(seed):
    digits = np.tile(draw_text("12  50", 20, (42, 300), (100, 8), stroke_width=1), (6, 1))
    y, x = np.indices(digits.shape)
    points = (y % 42 // 2 == 13) & (x // 2 == 64)
    page = np.where(digits | points | (y % 42 < 2), 30.0, np.where(y // 42 % 2, 235, 160))
    scan = ndimage.gaussian_filter(np.pad(page, 30, constant_values=235), 1.3)
    ink = sc.binarize(np.random.default_rng(seed).normal(scan, 2).astype(np.uint8)).ink
    assert ink[30:-30, 30:-30][points].reshape(6, 4).any(axis=1).all()


@pytest.mark.parametrize("paper", [True, np.uint8(1), np.uint8(255), 0.5])
def test_a_bilevel_page_is_unchanged_except_for_its_margin(paper):
    rng = np.random.default_rng(0)
    elements = [page_elements.ELEMENTS[name](rng) for name in ("text", "halftone", "pie_chart")]
    ink = np.pad(np.vstack([*elements, rng.random(page_elements.SHAPE) < 0.9]), 30)
    assert np.array_equal(sc.binarize(~ink * paper).ink, ink)
    page = ~ink * paper
    page[:, :15] = 0
    assert np.array_equal(sc.binarize(page).ink, ink)
