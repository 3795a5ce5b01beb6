"""Pages in batches and on the command line, read back by independent libraries."""

import imagecodecs
import numpy as np
import pypdfium2
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import spectralcut as sc
from batch_support import list_file_names, read_report, run_single, save_image
from pages import render
from scenes import add_noise
from spectralcut.cli import main

SCAN = render("stains", 100).scan
BLANK = add_noise(np.full(SCAN.shape, 230), 3)


def read_png_ink(path):
    assert path.read_bytes()[24:26] == b"\1\0"  # one bit, gray
    return imagecodecs.png_decode(path.read_bytes()) == 0


def read_tiff_pages(path):
    """Return the ink mask and the dots per inch of each page."""
    with tifffile.TiffFile(path) as file:
        formats = {(page.compression, page.bitspersample, page.photometric) for page in file.pages}
        assert formats == {(tifffile.COMPRESSION.CCITTFAX4, 1, tifffile.PHOTOMETRIC.MINISWHITE)}
        return [(page.asarray(), page.get_resolution("inch")) for page in file.pages]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_page_becomes_a_png_of_one_bit(name, tmp_path):
    Image.fromarray(SCAN).save(tmp_path / name, dpi=(200, 100))
    item = run_single(tmp_path / name, tmp_path / "out", "binarize", overlay=True)
    assert list_file_names(tmp_path / "out") == ["a.overlay.png", "a.png", "results.csv"]
    assert item.status == "ok"
    assert np.array_equal(read_png_ink(item.output), sc.binarize(SCAN).ink)
    with Image.open(item.output) as image:
        assert image.info["dpi"] == pytest.approx((200, 100), abs=0.02)
    assert read_report(tmp_path / "out")[0]["pixels_0"] == str(item.result.ink.sum())


def test_the_command_writes_group_4(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(SCAN).save("a.png", dpi=(254, 127))
    assert CliRunner().invoke(main, "binarize a.png -o out --format tiff").exit_code == 0
    [(ink, dpi)] = read_tiff_pages(tmp_path / "out/a.tif")
    assert np.array_equal(ink, sc.binarize(SCAN).ink) and dpi == pytest.approx((254, 127))
    assert np.array_equal(sc.read_image("out/a.tif") == 0, ink)


@pytest.mark.parametrize(
    "book",
    [
        [(SCAN, 100), (BLANK, 100), (255 - SCAN // 2, 100)],
        [(SCAN, 100), (render("highlighter", 150).scan, 150), (SCAN, 200)],
    ],
    ids=["alike", "mixed"],
)
def test_a_book_stays_one_file_and_each_page_is_fitted_alone(book, tmp_path):
    with tifffile.TiffWriter(tmp_path / "book.tif") as file:
        for scan, dpi in book:
            file.write(scan, resolution=(dpi, dpi), resolutionunit="inch", metadata=None)
    item = run_single(tmp_path / "book.tif", tmp_path / "out", "binarize")
    assert item.status == "ok" and item.output.name == "book.tif"
    for (scan, dpi), (ink, resolution) in zip(book, read_tiff_pages(item.output), strict=True):
        assert np.array_equal(ink, sc.binarize(scan).ink) and resolution == (dpi, dpi)


def test_blank_pages_and_masked_pixels_are_white(tmp_path):
    blank = run_single(save_image(tmp_path / "a.jpg", BLANK), tmp_path / "out", "binarize")
    assert blank.status == "blank" and not read_png_ink(blank.output).any()
    left = np.indices(SCAN.shape)[1] < 200
    half = run_single(save_image(tmp_path / "b.png", SCAN), tmp_path / "out", "binarize", mask=left)
    assert read_png_ink(half.output)[left].any() and not read_png_ink(half.output)[~left].any()


def test_rerun_skips_outputs_in_the_same_format(tmp_path):
    source = save_image(tmp_path / "a.png", SCAN)
    formats = [None, "png", "tiff", "tiff"]
    items = [run_single(source, tmp_path / "out", "binarize", format=each) for each in formats]
    assert [item.skipped for item in items] == [False, True, False, True]
    assert [item.output.suffix for item in items] == [".png", ".png", ".tif", ".tif"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"format": "jpeg"}, "format must be one of png, tiff"), ({"shared": True}, "has none")],
)
def test_invalid_options_raise_immediately(options, message):
    with pytest.raises(ValueError, match=message):
        sc.batch([SCAN], "binarize", **options)


def test_pdf_has_each_page_at_its_physical_size(tmp_path):
    book = [(SCAN, (100, 100)), (SCAN[:90, :203], (200, 50)), (BLANK, (100, 100))]
    with tifffile.TiffWriter(path := tmp_path / "book (1).tif") as file:
        for scan, dpi in book:
            file.write(scan, resolution=dpi, resolutionunit="inch", metadata=None)
    items = [run_single(path, tmp_path / "out", "binarize", format="pdf") for _ in range(2)]
    assert [item.skipped for item in items] == [False, True]
    with pypdfium2.PdfDocument(tmp_path / "out/book (1).pdf") as document:
        for (scan, dpi), page in zip(book, document, strict=True):
            assert page.get_size() == pytest.approx(np.divide(scan.shape[::-1], dpi) * 72)
            [image] = page.get_objects()
            assert image.get_filters() == ["CCITTFaxDecode"]
            pixels = np.array(image.get_bitmap().to_pil().convert("L"))
            assert np.array_equal(pixels == 0, sc.binarize(scan).ink)
