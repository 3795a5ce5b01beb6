"""Time series, plates, directories of slices and pyramids."""

import shutil

import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from ome_zarr_models.v05.image_label import ImageLabel
from PIL import Image

import spectralcut as sc
from batch_support import (
    draw_bands,
    list_file_names,
    read_report,
    read_stored_labels,
    run_single,
    save_geotiff,
    save_image,
    save_ngff,
)
from spectralcut.cli import main

FADING = [draw_bands(t, (2, 32, 48), (20, 20 + 900 / 2**t), np.uint16) for t in range(5)]
TIME_SERIES = np.stack(FADING)
BRIGHT = np.stack([frame > frame.mean() for frame in FADING])
VOLUME = draw_bands(shape=(12, 32, 48))


def save_time_series(directory, form, time_series=TIME_SERIES):
    if form == "ngff":
        return save_ngff(directory / "a.zarr", time_series, ["time", *"zyx"])
    if form == "zarr":
        names = ["z", "y", "x", "time"]
        zarr.create_array(
            directory / "a.zarr", data=np.moveaxis(time_series, 0, -1), dimension_names=names
        )
        return directory / "a.zarr"
    axes, time_series = (
        ("ZTYX", time_series.swapaxes(0, 1)) if form == "ome" else ("TZYX", time_series)
    )
    tifffile.imwrite(directory / "a.tif", time_series, metadata={"axes": axes}, **{form: True})
    return directory / "a.tif"


@pytest.mark.parametrize("stream_bytes", [1, 2.5 * TIME_SERIES[0].nbytes, 2**27])
@pytest.mark.parametrize("form", ["imagej", "ome", "ngff", "zarr"])
@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_each_time_point_has_its_fit_and_row(tmp_path, monkeypatch, operation, form, stream_bytes):
    monkeypatch.setattr("spectralcut._io.read.STREAM_BYTES", stream_bytes)
    path, out = save_time_series(tmp_path, form), tmp_path / "out"
    item = run_single(path, out, operation, classes=2, overlay=True)
    assert_array_equal(read_stored_labels(item.output), BRIGHT)
    assert_array_equal([result.labels for result in item.result], BRIGHT)
    expected = [(str(t), str(frame.sum())) for t, frame in enumerate(BRIGHT)]
    assert [(row["time"], row["pixels_1"]) for row in read_report(out)] == expected
    run_single(path, out, operation, classes=2, shared=True)
    assert [row["status"] for row in read_report(out)][::4] == ["ok", "blank"]


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize(
    "operation, invalid", [("threshold", 255), ("segment", 255), ("regions", 0)]
)
def test_a_frame_without_data_does_not_fail_its_time_series(tmp_path, operation, invalid):
    time_series = TIME_SERIES.astype(np.float32)
    time_series[0] = np.nan
    item = run_single(save_time_series(tmp_path, "ngff", time_series), tmp_path / "out", operation)
    assert_array_equal(read_stored_labels(item.output) == invalid, np.isnan(time_series))
    assert [row["status"] for row in read_report(tmp_path / "out")] == ["blank"] + ["ok"] * 4
    [item] = sc.batch(
        save_time_series(tmp_path, "imagej", time_series * np.nan), operation, tmp_path / "out"
    )
    assert "no valid pixel" in item.message


def test_the_frames_of_an_animation_are_time_points(tmp_path):
    first, *rest = (Image.fromarray(np.uint8(frame[0] // 4)) for frame in TIME_SERIES[:3])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    assert_array_equal(
        read_stored_labels(run_single(tmp_path, tmp_path / "out").output), BRIGHT[:3, 0]
    )
    assert [row["time"] for row in read_report(tmp_path / "out")] == ["0", "1", "2"]


def test_two_stacks_of_one_directory_are_two_inputs(tmp_path):
    red, green = (
        [save_image(tmp_path / f"in/{c}{z}.png", draw_bands(z + c)) for z in (0, 1)] for c in (1, 2)
    )
    run_single(red, tmp_path / "out", stack=True)
    assert "another input" in next(sc.batch(green, out_dir=tmp_path / "out", stack=True)).message


def test_a_streamed_time_series_reads_each_chunk_once(tmp_path, monkeypatch):
    time_series = np.concatenate([TIME_SERIES[:, 0]] * 4)
    names = ["t", "y", "x"]
    zarr.create_array(
        tmp_path / "a.zarr", data=time_series, chunks=(10, 32, 48), dimension_names=names
    )
    monkeypatch.setattr("spectralcut._io.read.STREAM_BYTES", time_series.nbytes // 2 + 1)
    monkeypatch.setattr("spectralcut._chunked.arrays.BLOCK_PIXELS", time_series.size // 2)
    reads, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda a, i: reads.append(i) or read(a, i))
    run_single(tmp_path / "a.zarr", tmp_path / "out")
    assert len(reads) == 2


def test_a_file_for_each_position_keeps_its_time_axis(tmp_path):
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="48" SizeY="32" '
        f'SizeZ="1" SizeC="1" SizeT="5" PhysicalSizeX="{n + 1}"><TiffData PlaneCount="5">'
        f'<UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n in range(2)
    )
    for n in range(2):
        space = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
        xml = f'<?xml version="1.0"?><OME xmlns="{space}" UUID="urn:uuid:{n}">{images}</OME>'
        tifffile.imwrite(
            tmp_path / f"{n}.ome.tif", TIME_SERIES[:, n], description=xml, metadata=None
        )
    item = run_single(tmp_path / "1.ome.tif", tmp_path / "out")
    assert_array_equal(read_stored_labels(item.output), BRIGHT[:, 1])
    assert sc.read_image(item.output).layout.spacing == (2, 2)


@pytest.mark.parametrize("version", [2, 3])
def test_each_field_of_a_plate_is_an_input(tmp_path, version):
    def create_group(path, **ome):
        attributes = {"ome": ome} if version == 3 else ome
        zarr.create_group(tmp_path / "in/p.zarr" / path, attributes=attributes, zarr_format=version)

    create_group("", plate={"wells": [{"path": well} for well in ("A/1", "B/2", "C/3")]})
    fields = ["A/1/0", "A/1/1", "B/2/0", "B/2/1"]
    for well in "A/1", "B/2":
        create_group(well, well={"images": [{"path": "0"}, {"path": "1"}]})
    for seed, field in enumerate(fields):
        save_ngff(tmp_path / "in/p.zarr" / field, draw_bands(seed), "yx", version=version)
    for given, rerun in ("in", False), ("in/p.zarr", True):
        *items, missing = sc.batch(tmp_path / given, out_dir=tmp_path / "out")
        assert (missing.status, missing.source.name) == ("failed", "3")
        for seed, (item, field) in enumerate(zip(items, fields, strict=True)):
            assert (item.output, item.skipped) == (tmp_path / f"out/p/{field}.zarr", rerun)
            assert ImageLabel.from_zarr(zarr.open_group(item.output)).ome_attributes.image_label
            assert_array_equal(read_stored_labels(item.output), draw_bands(seed) > 120)
    assert len(read_report(tmp_path / "out")) == 5
    with pytest.raises(sc.UnreadableImageError, match="members: A/1/0, A/1/1"):
        sc.read_image(tmp_path / "in/p.zarr")
    before = list_file_names(plate := (tmp_path / "in/p.zarr").rename(tmp_path / "in/p"))
    assert next(sc.batch(plate, out_dir=tmp_path / "in")).status == "ok"
    assert list_file_names(plate) == before


def test_each_bioformats2raw_series_is_an_input(tmp_path):
    layout = {"ome": {"version": "0.5", "bioformats2raw.layout": 3}}
    zarr.create_group(path := tmp_path / "a.zarr", attributes=layout).create_group("OME")
    for number, name in enumerate(["first", "second", "label image"]):
        save_ngff(path / str(number), draw_bands(number)[None, None, None], "tczyx", name=name)
    assert [item.source.name for item in sc.batch(path, out_dir=tmp_path / "out")] == ["0", "1"]
    shutil.rmtree(path / "1")
    assert_array_equal(sc.read_image(path), draw_bands(0))


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("by_name", [False, True])
def test_a_directory_of_slices_is_one_volume(tmp_path, suffix, by_name):
    files = [save_image(tmp_path / f"ct.v2/{z}{suffix}", plane) for z, plane in enumerate(VOLUME)]
    (tmp_path / "ct.v2/log.txt").write_text("120 kV")
    assert_array_equal(sc.read_image(tmp_path / "ct.v2"), VOLUME)
    given = sorted(files) if by_name else tmp_path / "ct.v2"
    for rerun in False, True:
        item = run_single(given, tmp_path / "out", stack=True)
        assert (item.output.name, item.skipped) == ("ct.v2.tif", rerun)
    with tifffile.TiffFile(item.output) as file:
        assert file.series[0].axes == "ZYX"
        assert_array_equal(file.asarray(), VOLUME > 120)
    save_image(files[7], VOLUME[7, :, ::-1])
    assert not run_single(given, tmp_path / "out", stack=True).skipped
    save_image(files[7], VOLUME[7, :9])
    [item] = sc.batch(given, out_dir=tmp_path / "out", stack=True)
    assert f"7{suffix}: " in item.message
    assert "9 x 48 uint8" in item.message


def test_outputs_are_not_read_as_slices(tmp_path):
    for z, plane in enumerate(VOLUME[:3]):
        save_image(tmp_path / f"in/{z}.png", np.dstack([plane] * 3))
    for out in "out", "in":
        list(sc.batch(tmp_path / "in", out_dir=tmp_path / out, overlay=True))
    assert_array_equal(sc.read_image(tmp_path / "in")[..., 0], VOLUME[:3])
    assert_array_equal(sc.read_image(tmp_path / "out")[..., 0] > 0, VOLUME[:3] > 120)


def test_each_directory_is_a_stack_with_the_sizes_of_its_slices(tmp_path):
    sizes = {"PhysicalSizeX": 2, "PhysicalSizeY": 2, "PhysicalSizeZ": 5}
    for directory in "ab":
        (tmp_path / "in" / directory).mkdir(parents=True)
        for z, plane in enumerate(VOLUME[:3]):
            tifffile.imwrite(tmp_path / f"in/{directory}/{z}.ome.tif", plane, metadata=sizes)
    command = ["segment", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--stack"]
    assert CliRunner().invoke(main, command).exit_code == 0
    assert list_file_names(tmp_path / "out") == ["a.tif", "b.tif", "results.csv"]
    assert sc.read_image(tmp_path / "out/b.tif").layout.spacing == (5, 2, 2)


SLIDE = np.kron(draw_bands(1, (24, 32), (230, 90, 230)), np.ones((4, 4), np.uint8))


def save_pyramid(directory, form):
    if form == "ngff":
        return save_ngff(directory / "a.zarr", SLIDE, "yx")
    if form == "map":
        return save_geotiff(directory / "a.tif", SLIDE, overviews=[2])
    half, tiles = SLIDE[::2, ::2], {"tile": (16, 16)}
    with tifffile.TiffWriter(directory / "a.tif", ome=form == "ome") as file:
        if form == "svs":
            aperio = {"description": "Aperio Image Library\n|MPP = 0.5", "metadata": None}
            file.write(SLIDE, **tiles, **aperio)
            file.write(SLIDE[::8, ::8], **aperio)
            file.write(half, **tiles, **aperio)
        else:
            plain = {"metadata": None} if form.startswith("plain") else {}
            file.write(SLIDE, subifds=None if form == "plain" else 1, **tiles, **plain)
            file.write(half, subfiletype=1, **tiles, **plain)
    return directory / "a.tif"


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("form", ["ngff", "map", "svs", "ome", "shaped", "plain", "plain, below"])
def test_a_coarse_tissue_mask_applies_to_the_finest_level(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    slide, tissue = save_pyramid(tmp_path, form).name, SLIDE < 160
    assert_array_equal(sc.read_image(slide, level=1), SLIDE[::2, ::2])
    with pytest.raises(sc.UnreadableImageError, match="levels 0 to 1, and so no level 2"):
        sc.read_image(slide, level=2)
    for step in "-o tissue --level 1 --dark", f"-o cells --mask tissue/{slide} --method otsu":
        assert CliRunner().invoke(main, f"threshold {slide} {step}").exit_code == 0
    assert_array_equal(read_stored_labels(tmp_path / "tissue" / slide), tissue[::2, ::2])
    assert read_report(tmp_path / "tissue")[0]["pixels_1"] == str(tissue.sum() // 4)
    assert_array_equal(read_stored_labels(tmp_path / "cells" / slide) != sc.INVALID, tissue)
    assert "mask must have" in next(sc.batch(slide, mask=tissue[::3, ::3])).message


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.zarr"])
def test_dark_reverses_classes_and_a_mask_excludes_invalid_pixels(tmp_path, name):
    image, valid = draw_bands(levels=(30, 120, 220)), np.indices((40, 56))[0] > 5
    path = (
        save_ngff(tmp_path / name, image, "yx")
        if "z" in name
        else save_image(tmp_path / name, image)
    )
    output = run_single(path, tmp_path / "out", classes=3, dark=True, mask=valid).output
    assert_array_equal(
        read_stored_labels(output), np.where(valid, 2 - np.digitize(image, [75, 170]), 255)
    )
    [masked] = sc.batch([image], mask=output)
    assert_array_equal(masked.result.labels != sc.INVALID, valid & (image < 170))


@pytest.mark.usefixtures("streaming")
def test_each_position_gets_its_own_mask(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for plane in (planes := [draw_bands(), draw_bands()[:, ::-1]]):
            file.write(plane)
    mask = run_single(path, tmp_path / "tissue", dark=True).output
    with tifffile.TiffFile(run_single(path, tmp_path / "cells", mask=mask).output) as file:
        assert_array_equal([s.asarray() != sc.INVALID for s in file.series], np.less(planes, 120))
    assert "holds 2 images, and this input 1" in next(sc.batch([draw_bands()], mask=mask)).message


def test_an_empty_slide_has_no_dark_tissue(tmp_path):
    assert not read_stored_labels(run_single([SLIDE * 0], tmp_path, dark=True).output).any()


def test_a_raw_file_is_not_read_as_its_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.nef") as file:
        file.write(SLIDE[::8, ::8], subfiletype=1, subifds=1, metadata=None)
        file.write(SLIDE, metadata=None)
    assert_array_equal(sc.read_image(tmp_path / "a.nef"), SLIDE)
