"""A saved fit labels as the fit did, and a damaged one is refused."""

import pickle
import struct
import sys
import zlib

import dask.array as da
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from skimage import data

import spectralcut as sc
from batch_support import draw_bands, list_file_names, read_stored_labels, save_images
from spectralcut._core import SEGMENT_KERNELS
from spectralcut.cli import main

GRAY = np.pad(data.coins()[::3, ::3], 9)
RGB = np.pad(data.astronaut()[::6, ::6], ((9, 9), (9, 9), (0, 0)))
STAINS = np.moveaxis(RGB, -1, 0).astype(np.uint16)
OPERATIONS = pytest.mark.parametrize("operation", [sc.threshold, sc.segment])


def save_fit(result, directory):
    result.save(directory / "é.fit")
    return directory / "é.fit"


@OPERATIONS
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "image, options",
    [
        (GRAY, {}),
        (GRAY / 7, {"ignore": 0}),
        (GRAY + np.uint64(2**63), {"ignore": 2**63}),
        (RGB, {"channel": -1, "ignore": 0}),
        (RGB.astype(np.uint16), {"channel": "luma"}),
        (STAINS, {"channel_axis": 0, "channel": 1}),
        (RGB, {"channel_axis": None}),
    ],
)
def test_a_fit_stores_its_read_options(operation, lazy, image, options, tmp_path):
    if operation is sc.segment and image.dtype == np.uint64:
        image, options = GRAY.astype(np.int64) - 2**40, {"ignore": -(2**40)}
    source = da.from_array(image, 40) if lazy else image
    result = operation(source, 3, **options)
    assert_array_equal(result.labels, operation(image, 3, **options).labels)
    for fit in result, pickle.loads(pickle.dumps(result)), sc.load(save_fit(result, tmp_path)):
        assert fit.n_classes == 3
        assert_array_equal(fit.apply(source), result.labels)


@OPERATIONS
def test_explicit_options_override_those_of_the_fit(operation):
    fit = operation(RGB, 2, channel=1, ignore=0)
    assert_array_equal(fit.apply(RGB[..., 1]), fit.labels)
    assert_array_equal(fit.apply(RGB, channel=2), fit.apply(RGB[..., 2]))
    assert_array_equal(fit.apply(RGB, ignore=7) == sc.INVALID, RGB[..., 1] == 7)
    assert fit.apply(RGB, ignore=np.nan).max() == 1


def test_luma_overrides_the_channel_of_the_fit():
    fit = sc.threshold(RGB, channel=1)
    assert_array_equal(fit.apply(RGB, channel="luma"), sc.Thresholds(fit.thresholds).apply(RGB))


def test_a_fit_does_not_store_the_nodata_value_of_a_file():
    fit = sc.threshold(sc.Picture(GRAY, sc.Layout(nodata=0)), ignore=100)
    other = sc.Picture(GRAY, sc.Layout(nodata=50))
    assert_array_equal(fit.apply(other) == sc.INVALID, (GRAY == 50) | (GRAY == 100))


def test_summed_histograms_keep_their_common_read_options():
    ignoring = sc.histogram(GRAY, ignore=0)
    assert sc.threshold(ignoring + ignoring).apply(GRAY).max() == sc.INVALID
    assert sc.threshold(ignoring + sc.histogram(GRAY)).apply(GRAY).max() == 1


@pytest.mark.parametrize(
    "operation, options",
    [
        *[(sc.segment, {"kernel": kernel}) for kernel in SEGMENT_KERNELS],
        *[(sc.segment, {"solver": solver}) for solver in ("exact", "recursive")],
        (sc.threshold, {"flatten": True}),
        (sc.threshold, {"flatten": "dark", "method": "kapur"}),
    ],
)
def test_every_kind_of_fit(operation, options, tmp_path):
    image = RGB[20:60, 20:70]
    result = operation(image, 3, **options)
    assert_array_equal(sc.load(save_fit(result, tmp_path)).apply(image), result.labels)


def encode_archive(kind, payload):
    start = b"\x89SPCUT\r\n" + struct.pack("<IIQ", 1, kind, len(payload)) + payload
    return start + struct.pack("<I", zlib.crc32(start))


def test_the_format_is_the_one_in_the_manual(tmp_path):
    values = struct.pack("<QIqId", 2, 0, -3, 2, 0.5)
    expected = encode_archive(1, values + bytes(4) + bytes(14))
    assert save_fit(sc.Thresholds([-3, 0.5]), tmp_path).read_bytes() == expected


def create_small_fit(operation):
    return operation(RGB, 2, **({"samples": 8, "landmarks": 4} if operation is sc.segment else {}))


@OPERATIONS
def test_any_damage_is_a_value_error(operation, tmp_path):
    path = save_fit(create_small_fit(operation), tmp_path)
    content = path.read_bytes()
    flipped = (
        content[:i] + bytes([content[i] ^ 1 << i % 8]) + content[i + 1 :]
        for i in range(len(content))
    )
    for damaged in [*flipped, *(content[:i] for i in range(len(content))), content + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"cannot load .*é\.fit"):
            sc.load(path)


@OPERATIONS
def test_damage_with_a_valid_checksum_is_refused_or_harmless(operation, tmp_path):
    path = save_fit(create_small_fit(operation), tmp_path)
    kind, payload = path.read_bytes()[12], path.read_bytes()[24:-4]
    refused = 0
    for index in range(len(payload)):
        for byte in 0, 9, 255:
            path.write_bytes(
                encode_archive(kind, payload[:index] + bytes([byte]) + payload[index + 1 :])
            )
            try:
                labels = (fit := sc.load(path)).apply(RGB[:20, :20])
            except ValueError:
                refused += 1
            else:
                assert labels[labels != sc.INVALID].max(initial=0) < fit.n_classes
    assert refused > len(payload) / 4


def test_os_errors_name_the_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no\.fit"):
        sc.load(tmp_path / "no.fit")
    (tmp_path / "directory").mkdir()
    with pytest.raises(PermissionError if sys.platform == "win32" else IsADirectoryError):
        sc.Thresholds([1]).save(tmp_path / "directory")
    assert [path.name for path in tmp_path.iterdir()] == ["directory"]


@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_a_saved_shared_fit_applies_to_another_batch(operation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for week, levels in ("first", (30, 210)), ("next", (20,)):
        (tmp_path / week).mkdir()
        pages = np.stack([draw_bands(9), np.pad(draw_bands(levels=levels), ((0, 2), (0, 0)))[2:]])
        tifffile.imwrite(f"{week}/a.tif", pages, photometric="minisblack")
    read_options = "--channel-axis 0 --channel 1 --ignore 0"
    for command in (
        f"first -o out --shared --classes 2 {read_options}",
        f"next -o o2 --fit out/{operation}.fit",
    ):
        assert CliRunner().invoke(main, f"{operation} {command}").exit_code == 0
    labels = read_stored_labels(tmp_path / "o2/a.tif")
    assert_array_equal(labels, np.where(pages[1] == 0, sc.INVALID, 0))


def test_an_earlier_shared_fit_is_kept(tmp_path):
    save_images(tmp_path / "in", 2)
    for classes in 2, 2, 3:
        list(sc.batch(tmp_path / "in", out_dir=tmp_path / "out", shared=True, classes=classes))
    fits = {
        n: sc.load(tmp_path / "out" / n).n_classes
        for n in list_file_names(tmp_path / "out")
        if "fit" in n
    }
    assert fits == {"threshold.fit": 3, "threshold-1.fit": 2}


def test_a_batch_takes_a_result_and_refuses_what_contradicts_it():
    fit = sc.segment(GRAY)
    [item] = sc.batch([GRAY], "segment", fit=fit)
    assert_array_equal(item.result.labels, fit.labels)
    assert_array_equal(item.result.recluster(2).labels, fit.recluster(2).labels)
    for options, text in (
        ({}, "one of segment"),
        ({"verb": "segment", "shared": True}, "drop shared"),
    ):
        with pytest.raises(ValueError, match=text):
            sc.batch([GRAY], fit=fit, **options)


@OPERATIONS
def test_saving_replaces_a_fit_but_no_other_file(operation, tmp_path):
    fit = create_small_fit(operation)
    sc.Thresholds([1, 2, 3]).save(tmp_path / "old.fit")
    fit.save(tmp_path / "old.fit")
    assert sc.load(tmp_path / "old.fit").n_classes == 2
    tifffile.imwrite(tmp_path / "image.tif", GRAY)
    with pytest.raises(FileExistsError, match=r"not a saved fit.*image\.tif"):
        fit.save(tmp_path / "image.tif")
    assert_array_equal(tifffile.imread(tmp_path / "image.tif"), GRAY)
