"""`batch` gives what the operation gives on each single input, in order."""

import itertools
import pickle
import pickletools

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc
from batch_support import draw_bands, save_image, save_images

STACK = np.stack([draw_bands(seed) for seed in range(12)])


@pytest.mark.parametrize("operation", ["threshold", "segment", "regions"])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, list, iter])
def test_arrays_are_yielded_in_order(operation, threads, form):
    items = list(sc.batch(form(STACK), operation, threads=threads))
    assert [item.source for item in items] == list(range(len(STACK)))
    for item, image in zip(items, STACK, strict=True):
        assert (item.status, item.error, item.output) == ("ok", None, None)
        assert_array_equal(item.result.labels, getattr(sc, operation)(image).labels)


@settings(max_examples=60)
@given(
    shape=st.sampled_from([(5, 3), (9, 4), (7, 11), (6, 5, 3), (6, 5, 4), (2, 6, 7)]),
    dtype=st.sampled_from(["u1", "i2", ">u2", "f4"]),
    form=st.sampled_from([np.asarray, np.asfortranarray, list, iter]),
    options=st.sampled_from(
        [{}, {"classes": 3}, {"channel": 1}, {"channel_axis": 0, "channel": 0}, {"ignore": 3}]
    ),
    masked=st.booleans(),
)
def test_tiles_equal_single_calls(shape, dtype, form, options, masked):
    rng = np.random.default_rng(0)
    tiles = rng.integers(0, 9, (4, *shape)).astype(dtype)
    options = {**options, "method": "otsu", "mask": rng.random(shape[:2]) < 0.8 if masked else None}
    for item, tile in zip(sc.batch(form(tiles), **options), tiles, strict=True):
        try:
            expected = sc.threshold(tile, **options)
        except ValueError:
            assert isinstance(item.error, ValueError)
        else:
            assert_array_equal(item.result.labels, expected.labels)
            assert item.summary["counts"] == expected.counts.tolist()


def test_tile_indices_continue_across_core_calls():
    tiles = np.zeros((70, 256, 256), np.uint8)
    tiles[:, 0], tiles[:, 1] = np.arange(70)[:, None], 200
    found = [(i.source, i.result.thresholds[0]) for i in sc.batch(tiles, method="otsu")]
    assert found == [(index, index) for index in range(70)]


@pytest.mark.parametrize("form", [np.asarray, iter])
def test_each_input_has_its_own_status(form):
    tiles = STACK[:3].astype(float)
    tiles[0], tiles[1] = np.nan, 5
    failed, blank, ok = sc.batch(form(tiles))
    assert [item.status for item in (failed, blank, ok)] == ["failed", "blank", "ok"]
    assert failed.result is None
    assert "valid" in failed.message
    assert "failed" in repr(failed)
    assert_array_equal(pickle.loads(pickle.dumps(ok)).result.labels, ok.result.labels)


def test_paths_directories_and_arrays_can_be_mixed(tmp_path):
    files = save_images(tmp_path / "in", 11)
    items = list(sc.batch([str(files[3]), STACK[0], tmp_path / "in", tmp_path / "no.png", None]))
    assert [i.source for i in items[:2]] == [str(files[3]), 1]
    assert [i.source for i in items[2:-2]] == files  # 2 comes before 10
    assert [type(i.error) for i in items[-2:]] == [FileNotFoundError, TypeError]


def test_read_ahead_of_an_infinite_iterator_is_bounded():
    counter = itertools.count()
    items = sc.batch((STACK[index % 12] for index in counter), threads=2)
    assert len(list(itertools.islice(items, 20))) == 20
    items.close()
    assert next(counter) < 35


@pytest.mark.parametrize("shared", [False, True])
def test_an_iterator_may_reuse_its_buffer(shared):
    def generate_frames(buffer):
        for buffer[...] in STACK:
            yield buffer

    items = sc.batch(generate_frames(np.empty_like(STACK[0])), shared=shared, threads=3)
    assert_array_equal([item.result.labels for item in items], STACK > 120)


def test_masked_arrays_keep_their_masks():
    image = np.ma.masked_less(STACK[0], 40)
    [item] = sc.batch([image])
    assert_array_equal(item.result.labels == sc.INVALID, image.mask)


@pytest.mark.parametrize("form", [np.asarray, iter])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_shared_thresholds_are_those_of_all_pixels(form, dtype):
    stack = np.stack(
        [draw_bands(s, levels=(30 + 9 * s, 150 + 9 * s), dtype=dtype) for s in range(8)]
    )
    whole = sc.threshold(stack, 3)
    for item, labels in zip(
        sc.batch(form(stack), shared=True, classes=3), whole.labels, strict=True
    ):
        assert_array_equal(item.result.thresholds, whole.thresholds, strict=True)
        assert_array_equal(item.result.labels, labels)
        assert_array_equal(item.result.counts, np.bincount(labels.ravel(), minlength=3))


def test_shared_flattening_keeps_one_polarity():
    ink = np.zeros((96, 96), bool)
    ink[8::16, 10:-10] = ink[9::16, 10:-10] = True
    light = np.linspace(110, 240, 96) + np.random.default_rng(0).normal(0, 2, (4, 96, 96))
    pages = np.where(ink, light * 0.5, light).astype(np.uint8)
    negative, *items = sc.batch([255 - pages[0], *pages], shared=True, flatten=True)
    assert {item.result.polarity for item in (negative, *items)} == {"dark"}
    for item in items:
        assert np.mean(item.result.binary(dark=True) == ink) > 0.99


def test_an_empty_well_is_blank_under_a_shared_fit():
    items = sc.batch([*STACK, draw_bands(levels=(30,))], shared=True)
    assert [item.status for item in items] == ["ok"] * 12 + ["blank"]


@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_an_input_of_another_dtype_is_excluded_from_a_shared_fit(operation, tmp_path):
    other_dtype, missing, *rest = sc.batch(
        [STACK[0] / 255, tmp_path / "no.png", *STACK], operation, shared=True
    )
    assert "float64" in other_dtype.message
    assert missing.status == "failed"
    assert {item.status for item in rest} == {"ok"}


def test_shared_segments_mean_the_same_in_every_image():
    levels = [(30, 120, 220), (120, 220), (30, 220), (220, 30, 120)]
    images = [draw_bands(seed, levels=bands) for seed, bands in enumerate(levels)]
    for item, image in zip(sc.batch(images, "segment", shared=True), images, strict=True):
        assert np.mean(item.result.labels == np.digitize(image, [75, 170])) > 0.97


def test_given_thresholds_are_applied():
    [item] = sc.batch(STACK[:1], thresholds=[40, 199.5])
    assert_array_equal(item.result.labels, np.searchsorted([40, 199.5], STACK[0]))
    assert_array_equal(item.result.binary(), STACK[0] >= 200)


def test_files_are_processed_according_to_their_metadata(tmp_path):
    stains, voxels = STACK[:3].astype(np.uint16), {"spacing": 4.0, "unit": "um"}
    tifffile.imwrite(tmp_path / "c.tif", stains, imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(tmp_path / "z.tif", stains, imagej=True, metadata={"axes": "ZYX", **voxels})
    channels, depth = sc.batch(tmp_path)
    assert "channel=" in channels.message
    assert_array_equal(depth.result.labels, sc.threshold(stains).labels)
    for name, options in ("c.tif", {}), ("z.tif", {"channel_axis": 0}):
        [item] = sc.batch(tmp_path / name, channel=1, **options)
        assert_array_equal(item.result.labels, sc.threshold(stains[1]).labels)
    [item] = sc.batch(tmp_path / "z.tif", "segment")
    assert_array_equal(item.result.labels, sc.segment(stains, spacing=(4, 1, 1)).labels)


@pytest.mark.parametrize("operation, invalid", [("segment", sc.INVALID), ("regions", 0)])
def test_each_page_is_processed_with_its_own_mask(tmp_path, operation, invalid):
    first, *rest = map(Image.fromarray, STACK[:3])
    first.save(tmp_path / "pages.tif", save_all=True, append_images=rest)
    mask = np.arange(40)[:, None] > np.arange(3)[:, None, None] + np.zeros(56)
    [item] = sc.batch(tmp_path, operation, mask=mask)
    assert_array_equal([page.labels != invalid for page in item.result], mask)


def test_a_mask_may_be_a_file_among_the_inputs(tmp_path):
    save_images(tmp_path, 2)
    valid = draw_bands(3) > 100
    items = list(sc.batch(tmp_path, mask=save_image(tmp_path / "mask.png", valid), method="otsu"))
    assert len(items) == 2
    assert_array_equal(items[0].result.labels != sc.INVALID, valid)


def test_progress_counts_both_passes():
    calls = []
    list(sc.batch(STACK[:2], shared=True, progress=lambda *call: calls.append(call)))
    assert calls == [(stage, done, 2) for stage in ("fitting", "labelling") for done in range(3)]


@pytest.mark.parametrize(
    "arguments, error, text",
    [
        ({"verb": "cut"}, ValueError, "verb must be"),
        ({"method": "best"}, ValueError, "best"),
        ({"classes": 2.5}, TypeError, "classes"),
        ({"clases": 2}, TypeError, "clases"),
        ({"threads": -1}, ValueError, "threads"),
        ({"overlay": True}, ValueError, "out_dir"),
        ({"verb": "regions", "shared": True}, ValueError, "shared"),
        ({"verb": "regions", "count": 0}, ValueError, "count"),
        ({"bounds": (9, 1)}, ValueError, "bounds"),
        ({"method": "tao", "shared": True}, ValueError, "tao"),
        ({"thresholds": [5], "classes": 3}, ValueError, "drop classes"),
        ({"thresholds": [5, 2]}, ValueError, "ascend"),
        ({"inputs": STACK[0]}, ValueError, "one image"),
        ({"inputs": 5}, TypeError, "inputs"),
    ],
)
def test_invalid_arguments_raise_immediately(arguments, error, text):
    with pytest.raises(error, match=text):
        sc.batch(**{"inputs": STACK, **arguments})


def test_gray_and_color_images_share_a_fit():
    gray = draw_bands()
    rgb = np.dstack([gray] * 3)
    with_alpha = sc.Picture(np.dstack([gray, gray * 0 + 255]), sc.Layout(-1, alpha=True))
    items = list(sc.batch([gray, rgb, with_alpha], "segment", shared=True, classes=2))
    for item in items:
        assert np.array_equal(item.result.labels, gray > 120)


def test_mixed_portrait_and_landscape_images_keep_the_halo_of_a_single_fit():
    landscape = draw_bands(shape=(320, 480))
    first = next(sc.batch([landscape, landscape.T] * 10, "segment", shared=True, classes=2))
    assert first.result.model.halo == sc.segment(landscape, 2).model.halo


def test_one_color_image_is_not_taken_for_a_stack_of_its_rows():
    image = np.dstack([draw_bands()] * 3)
    with pytest.raises(ValueError, match=r"one image and not a stack; pass \[image\]"):
        sc.batch(image)
    assert len(list(sc.batch(image, channel_axis=None))) == len(image)


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_a_stack_may_have_a_mask_for_each_image(operation, channels):
    stack = np.stack([draw_bands(seed, (40, 56, *channels)) for seed in range(3)])
    masks = np.random.default_rng(0).random((3, 40, 56)) > 0.2
    for item, image, mask in zip(sc.batch(stack, operation, mask=masks), stack, masks, strict=True):
        assert np.array_equal(item.result.labels, getattr(sc, operation)(image, mask=mask).labels)


@pytest.mark.parametrize("options", [{}, {"verb": "segment", "shared": True}, {"verb": "objects"}])
def test_pickled_items_name_no_private_module(tmp_path, options):
    path = save_image(tmp_path / "a.png")
    [first], [skipped] = (list(sc.batch(path, out_dir=tmp_path / "out", **options)) for _ in "12")
    [from_array] = sc.batch([draw_bands()], **options)
    for item in first, skipped, from_array:
        data = pickle.dumps(item)
        strings = [value for _, value, _ in pickletools.genops(data) if isinstance(value, str)]
        assert not [text for text in strings if text.startswith("spectralcut._batch")]
        assert pickle.loads(data).summary == item.summary
        assert_array_equal(pickle.loads(data).result.labels, first.result.labels)
