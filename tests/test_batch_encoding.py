"""TIFF strips, label images and table rows, checked with independent decoders and formatters."""

import ast
import itertools
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc
from spectralcut import _core
from spectralcut._operations.registry import OPERATIONS


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("maximum", [1, 255, 65_535])
def test_other_libraries_read_compressed_label_images(suffix, maximum, tmp_path, monkeypatch):
    monkeypatch.setattr("spectralcut._io.writers.tiff._STRIP_BYTES", 5_000)
    blocks = np.random.default_rng(0).integers(0, maximum + 1, (9, 7))
    labels = np.kron(blocks, np.ones((23, 19), int)).T  # not contiguous
    sc.write_labels(path := tmp_path / f"labels{suffix}", labels)
    assert path.stat().st_size < labels.size / 8
    assert_array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), labels)
    with Image.open(path) as image, rasterio.open(path) as dataset:
        assert_array_equal(image, labels)
        assert_array_equal(dataset.read(1), labels)


@pytest.mark.parametrize("compression", ["lzw", "deflate", "zlib", "packbits", "zstd"])
@pytest.mark.parametrize("byteorder", "<>")
def test_tiff_pages_of_small_strips_are_read_exactly(compression, byteorder, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.tif"
    for dtype, shape in itertools.product("BhIfe", [(23, 17), (23, 17, 3), (9, 23, 17)]):
        pixels = rng.integers(0, 256, shape).astype(dtype)
        options = {"compression": compression, "byteorder": byteorder, "rowsperstrip": 5}
        options["photometric"] = "rgb" if shape[-1] == 3 else "minisblack"
        for predictor in False, True:
            tifffile.imwrite(path, pixels, predictor=predictor, metadata=None, **options)
            assert_array_equal(np.asarray(sc.read_image(path)), pixels, strict=True)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("byteorder", "<>")
def test_a_batch_decodes_and_hashes_a_file_alike_from_memory_and_from_disk(
    compression, byteorder, tmp_path, monkeypatch
):
    pixels = np.random.default_rng(0).integers(0, 1000, (5, 23, 17))
    arrays = [pixels.astype("i2"), pixels[0].astype("u2"), pixels[0].astype("f8")]
    paths = [tmp_path / f"{index}.tif" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        with tifffile.TiffWriter(path, byteorder=byteorder) as file:
            file.write(array, compression=compression, rowsperstrip=5, align=1)
    items = list(sc.batch(paths, "threshold", tmp_path / "a", thresholds=[500]))
    for item, array in zip(items, arrays, strict=True):
        assert_array_equal(sc.read_labels(item.output), array > 500)
    monkeypatch.setattr("spectralcut._batch.store.cache._MAX_CONTENT_BYTES", 0)
    others = list(sc.batch(paths, "threshold", tmp_path / "b", thresholds=[500]))
    assert [item.output.read_bytes() for item in others] == [i.output.read_bytes() for i in items]


def test_frames_on_separate_threads_give_the_results_of_one_thread(tmp_path):
    frames = np.random.default_rng(0).normal(100, 3, (9, 48, 48)).astype(np.float32)
    for index, frame in enumerate(frames):
        frame[10 + index : 22 + index, 10:22] += 80
    frames[4] = np.nan
    tifffile.imwrite(path := tmp_path / "a.tif", frames, imagej=True, metadata={"axes": "TYX"})
    [one], [two] = (sc.batch(path, "objects", tmp_path / f"{n}", threads=n) for n in (1, 2))
    assert [page.get("objects") for page in two.summary["pages"]] == [*[1] * 4, None, *[1] * 4]
    assert two.output.read_bytes() == one.output.read_bytes()
    tifffile.imwrite(path, frames * np.nan, imagej=True, metadata={"axes": "TYX"})
    [empty] = sc.batch(path, "objects", threads=2)
    assert "valid" in empty.message


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}])
def test_jpeg_pixels_equal_those_of_pillow(mode, options, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (37, 51, 3), np.uint8)
    # The comment ends like a JPEG stream, as an embedded thumbnail does.
    Image.fromarray(pixels).convert(mode).save(
        path := tmp_path / "a.jpg", comment=b"\xff\xd9", **options
    )
    path.write_bytes((content := path.read_bytes()) + b"a camera's trailer")
    with Image.open(path) as image:
        assert_array_equal(sc.read_image(path), image)
    path.write_bytes(content[:-100])
    with pytest.raises(sc.UnreadableImageError, match="truncated"):
        sc.read_image(path)


def test_the_default_tiff_of_opencv_is_read_exactly(tmp_path):
    pixels = np.random.default_rng(0).poisson(300, (301, 700)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "a.tif"), pixels)
    assert_array_equal(sc.read_image(tmp_path / "a.tif"), pixels)


def format_float(value):
    text = "" if math.isnan(value) else f"{value:.12g}"
    return f"{text}.0" if text.lstrip("-").isdigit() else text


@given(st.lists(st.floats() | st.floats(-1e4, 1e4), min_size=1))
@example([0.0, -0.0, 1e-4, 9.9999999999995e-5, 0.9999999999995, 99999999999.95, 1e11, 1e12, 2**-12])
def test_floats_have_twelve_correctly_rounded_digits(values):
    assert _core.format_csv_rows([np.array(values)]).split("\n")[:-1] == [
        format_float(value) for value in values
    ]


def test_rows_hold_integers_and_flags_exactly():
    columns = [
        np.array([2**64 - 1, 0], np.uint64),
        np.array([-(2**63), 7]),
        np.array([True, False]),
    ]
    assert _core.format_csv_rows(columns) == f"{2**64 - 1},{-(2**63)},True\n0,7,False\n"
    with pytest.raises(ValueError, match="must have 2 rows, got 1"):
        _core.format_csv_rows([columns[0], columns[1][:1]])


def test_batches_and_files_name_no_operation():
    """Only the default of `batch(verb=)` does. Anything else would need a change for a new one."""
    package = Path(sc.__file__).parent
    found = [
        (path.name, node.value)
        for directory in ("_batch", "_io", "_chunked")
        for path in (package / directory).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and node.value in OPERATIONS
    ]
    assert found == [("api.py", "threshold")]
