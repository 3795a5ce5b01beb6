"""Volumes, microscope files, PDF, NPY and JPEG XL give their pixels, axes and pixel sizes."""

import gzip
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import mrcfile
import nibabel
import nrrd
import numpy as np
import pypdfium2
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import spectralcut as sc
from instrument_files import write_czi, write_lif, write_nd2
from spectralcut._io.read import read_series
from spectralcut._io.reader import ReadRequest

RANDOM = np.random.default_rng(0)
TZCYX = RANDOM.integers(0, 4000, (2, 3, 2, 20, 24), np.uint16)
VOLUME = TZCYX[0, :, 0].copy()
RGB = RANDOM.integers(0, 256, (40, 60, 3), np.uint8)
AFFINE = np.array([[0, -0.5, 0, 10], [0.7, 0, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
CZI_METADATA = (
    "<Information><Image><Dimensions><Channels><Channel Name='DAPI'/><Channel Id='Channel:1'/>"
    "</Channels></Dimensions></Image></Information><DisplaySetting><Channels><Channel Name='a'/>"
    "<Channel Name='GFP'/></Channels></DisplaySetting><Scaling><Items>"
    + "".join(
        f"<Distance Id='{axis}'><Value>{size}</Value></Distance>"
        for axis, size in {"X": 2e-7, "Y": 3e-7, "Z": 1e-6}.items()
    )
    + "</Items></Scaling>"
)


def write_nifti(path, array=VOLUME, unit="mm"):
    image = nibabel.Nifti1Image(array.T, AFFINE)
    image.header.set_xyzt_units(unit)
    nibabel.save(image, path)


def write_mrc(path, array=VOLUME, **fields):
    with mrcfile.new(path, array, compression="gzip" if path.suffix == ".gz" else None) as file:
        file.voxel_size = 2, 3, 50
        for name, value in fields.items():
            file.header[name] = value


def write_pdf(path, *images):
    first, *others = images or [Image.fromarray(RGB)]
    first.save(path, save_all=True, append_images=others, resolution=200)


def write_czi_volume(path):
    write_czi(path, [(plane, {"Z": z}) for z, plane in enumerate(VOLUME)], CZI_METADATA)


VOLUME_WRITERS = {
    "a.npy": lambda path: np.save(path, VOLUME.astype(">u2")),
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
    "a.nrrd": lambda path: nrrd.write(str(path), VOLUME.T),
    "a.mrc": write_mrc,
    "a.map.gz": write_mrc,
    "a.czi": write_czi_volume,
    "a.lif": lambda path: write_lif(path, [("a", VOLUME[:, None].copy(), (1, 1, 1), ["dye"])]),
    "a.nd2": lambda path: write_nd2(
        path, VOLUME[None, ..., None].copy(), ["A1"], ["dye"], 0.5, 2.0
    ),
    "a.jxl": lambda path: path.write_bytes(imagecodecs.jpegxl_encode(VOLUME[..., None])),
}
WRITERS = {**VOLUME_WRITERS, "a.pdf": write_pdf}


@pytest.mark.parametrize("name", VOLUME_WRITERS)
def test_a_volume_is_read_whole_or_lazily(name, tmp_path, monkeypatch):
    VOLUME_WRITERS[name](path := tmp_path / name)
    image = sc.read_image(path)
    assert_array_equal(image, VOLUME, strict=True)
    assert image.flags.writeable
    monkeypatch.setattr("spectralcut._io.read.STREAM_BYTES", 1)
    monkeypatch.setattr("spectralcut._io.adapters.BLOCK_PIXELS", 200)
    [series] = read_series(path, ReadRequest(allow_lazy=True))
    is_eager = name.endswith((".gz", ".nrrd", ".jxl"))
    assert isinstance(series.pixels, np.ndarray) if is_eager else series.pixels.npartitions >= 3
    assert_array_equal(np.asarray(pickle.loads(pickle.dumps(series.pixels))), VOLUME)
    [item] = sc.batch(tmp_path, "threshold", tmp_path / "out", thresholds=[2000])
    assert_array_equal(sc.read_labels(item.output), VOLUME > 2000)


@pytest.mark.filterwarnings("ignore")  # the libraries remark on the damage too
@pytest.mark.parametrize("name", WRITERS)
def test_oversized_and_truncated_files_are_refused(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    with pytest.raises(sc.UnreadableImageError, match="max_pixels"):
        sc.read_image(path, max_pixels=1000)
    content = path.read_bytes()
    for fraction in 0.02, 0.3, 0.7, 0.95:
        path.write_bytes(content[: int(fraction * len(content))])
        with pytest.raises(sc.UnreadableImageError, match=name):
            sc.read_image(path)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.map.gz"])
def test_a_wrong_gzip_checksum_is_refused(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    content = bytearray(gzip.compress(gzip.decompress(path.read_bytes()), 0))
    content[-100] ^= 1
    path.write_bytes(content)
    with pytest.raises(sc.UnreadableImageError, match="CRC"):
        sc.read_image(path)


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"a.npy", "a.jxl"}))
def test_a_missing_library_names_the_extra(name, tmp_path, monkeypatch):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr("spectralcut._io.errors.find_spec", lambda name: None)
    [item] = sc.batch(tmp_path)
    assert "spectralcut[formats]" in item.message


@pytest.mark.parametrize(
    ("unit", "factor", "expected_unit"),
    [("mm", 1e3, "micrometer"), ("micron", 1, "micrometer"), ("unknown", 1, None)],
)
def test_nifti_spacing_follows_the_unit(unit, factor, expected_unit, tmp_path):
    write_nifti(tmp_path / "a.nii", unit=unit)
    layout = sc.read_image(tmp_path / "a.nii").layout
    assert layout.spacing == pytest.approx(np.multiply((3, 0.5, 0.7), factor), rel=1e-12)
    assert layout.unit == expected_unit


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr"])
def test_nifti_time_series_is_rescaled_and_its_labels_keep_the_affine(name, tmp_path):
    image_type = nibabel.Nifti1Pair if name == "a.hdr" else nibabel.Nifti2Image
    image = image_type(TZCYX[:, :, 0].T, AFFINE)
    image.header.set_slope_inter(0.5, -100)
    nibabel.save(image, tmp_path / name)
    assert_array_equal(sc.read_image(tmp_path / name), TZCYX[:, :, 0] / 2 - 100)
    [item] = sc.batch(tmp_path, "threshold", tmp_path / "out", thresholds=[900])
    assert [page["time"] for page in item.summary["pages"]] == [0, 1]
    labels = nibabel.load(item.output)
    assert_allclose(labels.affine, AFFINE, atol=1e-6)
    assert_array_equal(labels.get_fdata(), TZCYX[:, :, 0].T > 2000)


def test_nifti_rgb_and_vectors_are_channels(tmp_path):
    write_nifti(tmp_path / "rgb.nii", RGB.view([(name, "u1") for name in "RGB"])[None, ..., 0])
    assert_array_equal(image := sc.read_image(tmp_path / "rgb.nii"), RGB)
    assert image.layout.rgb
    write_nifti(tmp_path / "vector.nii", TZCYX[:, None, :, 0])
    assert_array_equal(sc.read_image(tmp_path / "vector.nii"), np.moveaxis(TZCYX[:, :, 0], 0, -1))


@pytest.mark.parametrize(
    ("space", "signs"), [("RAS", [1, 1, 1]), ("left-posterior-superior", [-1, -1, 1])]
)
def test_nrrd_labels_keep_the_patient_position(space, signs, tmp_path):
    matrix = np.diag(signs) @ AFFINE[:3]
    header = {"space": space, "space directions": matrix.T[:3], "space origin": matrix[:, 3]}
    nrrd.write(str(tmp_path / "a.nrrd"), VOLUME.T, {**header, "space units": ["mm"] * 3})
    image = sc.read_image(tmp_path / "a.nrrd")
    assert (image.layout.spacing, image.layout.unit) == ((3000, 500, 700), "micrometer")
    sc.write_labels(tmp_path / "labels.nii", VOLUME > 9, like=image)
    assert_allclose(nibabel.load(tmp_path / "labels.nii").affine, AFFINE, atol=1e-6)


@pytest.mark.parametrize(
    ("kinds", "array", "axes", "is_rgb"),
    [
        (["RGB-color", "domain", "domain"], RGB, "YX", True),
        (["list", "domain", "domain"], RGB, "YX", False),
        (["domain", "domain", "time"], VOLUME, "TYX", False),
        (["domain", "domain", "domain", "list"], TZCYX[:, :, 0], "TZYX", False),
    ],
)
def test_nrrd_kinds_name_the_axes(kinds, array, axes, is_rgb, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), array.T, {"kinds": kinds})
    assert_array_equal(image := sc.read_image(tmp_path / "a.nrrd"), array)
    assert (image.geometry["axes"], image.layout.rgb) == (axes, is_rgb)


def test_a_rerun_notices_a_change_in_the_data_file_of_a_detached_nrrd(tmp_path):
    path = tmp_path / "a.nhdr"
    nrrd.write(str(path), VOLUME.T, {"encoding": "raw"})
    for change, is_skipped in (False, False), (False, True), (True, False):
        if change:
            (tmp_path / "a.raw").write_bytes(VOLUME[::-1].tobytes())
        [item] = sc.batch(path, "threshold", tmp_path / "out", method="otsu")
        assert (item.status, item.skipped) == ("ok", is_skipped)
    (tmp_path / "a.raw").unlink()
    with pytest.raises(sc.UnreadableImageError, match=r"a\.raw"):
        sc.read_image(path)


@pytest.mark.parametrize(
    ("fields", "spacing"),
    [
        ({}, (50, 3, 2)),
        ({"mapc": 3, "mapr": 1, "maps": 2}, (3, 2, 50)),
        ({"ispg": 0}, (3, 2)),  # a stack of separate images
    ],
)
def test_mrc_voxel_size_follows_the_stored_axes(fields, spacing, tmp_path):
    write_mrc(tmp_path / "a.rec", **fields)
    assert sc.read_image(tmp_path / "a.rec").layout.spacing == pytest.approx(
        np.array(spacing) / 1e4
    )


@pytest.mark.filterwarnings("ignore:Setting the dtype")  # in mrcfile's writer
def test_big_endian_mrc_with_an_extended_header(tmp_path):
    with mrcfile.new(tmp_path / "a.mrc", VOLUME.astype(">f4")) as file:
        file.set_extended_header(np.ones(80, np.uint8))
    assert_array_equal(sc.read_image(tmp_path / "a.mrc"), VOLUME.astype(np.float32), strict=True)


def test_mrc_bytes_from_imod_are_unsigned(tmp_path):
    write_mrc(path := tmp_path / "a.mrc", RGB[..., 0].view(np.int8))
    assert sc.read_image(path).min() < 0
    content = path.read_bytes()
    path.write_bytes(content[:152] + b"IMOD" + bytes(4) + content[160:])
    assert_array_equal(sc.read_image(path), RGB[..., 0])


def test_czi_axes_channel_names_and_spacing(tmp_path):
    indices = np.ndindex(TZCYX.shape[:3])
    subblocks = [(TZCYX[index], dict(zip("TZC", index, strict=True))) for index in indices]
    write_czi(tmp_path / "a.czi", subblocks, CZI_METADATA)
    assert_array_equal(image := sc.read_image(tmp_path / "a.czi"), np.moveaxis(TZCYX, 2, -1))
    assert image.layout == sc.Layout(
        -1, spacing=(1, 0.3, 0.2), unit="micrometer", channel_names=("DAPI", "GFP")
    )


def test_czi_scenes_are_separate_inputs_and_tiles_are_stitched(tmp_path):
    starts = [{"S": 0, "M": 0, "X": -24}, {"S": 0, "M": 1}, {"S": 1, "M": 0, "X": 500, "Y": 90}]
    write_czi(tmp_path / "a.czi", zip(VOLUME, starts, strict=True), CZI_METADATA)
    items = list(sc.batch(tmp_path / "a.czi", "threshold", tmp_path / "out", thresholds=[2000]))
    for item, expected in zip(items, [np.hstack(VOLUME[:2]), VOLUME[2]], strict=True):
        assert_array_equal(sc.read_labels(item.output), expected > 2000)
    assert_array_equal(sc.read_image(tmp_path / "a.czi", page=1), VOLUME[2])


def test_czi_color_and_pyramid_level(tmp_path):
    bgr = RGB[..., ::-1]
    write_czi(
        tmp_path / "a.czi", [(bgr, {"S": 0}), (bgr[::2, ::2], {"S": 0, "factor": 2})], CZI_METADATA
    )
    for level in 0, 1:
        image = sc.read_image(tmp_path / "a.czi", level=level)
        assert_array_equal(image, RGB[:: 1 + level, :: 1 + level])
        assert image.layout.rgb
        assert image.layout.spacing == pytest.approx((0.3 * 2**level, 0.2 * 2**level))


def test_lif_images_are_separate_inputs_with_safe_names(tmp_path):
    spacing, dyes = (2e-6, 3e-7, 2e-7), ["DAPI", "GFP"]
    write_lif(tmp_path / "a.lif", [("../well 1", TZCYX[t], spacing, dyes) for t in (0, 1)])
    items = list(sc.batch(tmp_path / "a.lif", "threshold", tmp_path / "out", channel="GFP"))
    assert [item.source.name for item in items] == ["well_1", "well_1-1"]
    for item, expected in zip(items, TZCYX, strict=True):
        assert item.output.is_relative_to(tmp_path / "out")
        assert_array_equal(image := sc.read_image(item.source), np.moveaxis(expected, 1, -1))
        assert image.layout.spacing == (2, 0.3, 0.2)


@pytest.mark.parametrize(("pixel_size", "spacing"), [(0.25, (2, 0.25, 0.25)), (0, None)])
def test_nd2_positions_are_separate_inputs(pixel_size, spacing, tmp_path):
    array = np.moveaxis(TZCYX, 2, -1).copy()
    write_nd2(tmp_path / "a.nd2", array, ["A1", "B2"], ["DAPI", "GFP"], pixel_size, 2.0)
    items = list(sc.batch(tmp_path, channel="GFP", method="otsu"))
    assert [(item.source.name, item.status) for item in items] == [("A1", "ok"), ("B2", "ok")]
    assert_array_equal(image := sc.read_image(tmp_path / "a.nd2/B2"), array[1])
    assert (image.layout.spacing, image.layout.channel_names) == (spacing, ("DAPI", "GFP"))


def test_nd2_color_is_stored_as_bgr(tmp_path):
    bgr = RGB[None, None, ..., ::-1].astype(np.uint16)
    write_nd2(tmp_path / "a.nd2", bgr, ["A1"], ["color"], 1, 1.0)
    assert_array_equal(image := sc.read_image(tmp_path / "a.nd2"), RGB)
    assert image.layout.rgb


def test_npy_has_channels_only_on_a_short_last_axis(tmp_path):
    for array, expected in (RGB, sc.Layout(-1, rgb=True)), (RGB[..., :2] / 2, sc.Layout(-1)):
        np.save(tmp_path / "a.npy", np.asfortranarray(array))
        assert_array_equal(image := sc.read_image(tmp_path / "a.npy"), array)
        assert image.layout == expected
    for array in np.array([{}]), np.arange(9), np.ones((9, 9), complex), np.ones((0, 9)):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(sc.UnreadableImageError):
            sc.read_image(tmp_path / "a.npy")


@pytest.mark.parametrize("channel_count", [1, 2, 3, 4])
def test_jpeg_xl_color_and_alpha(channel_count, tmp_path):
    pixels = np.dstack([RGB, RGB[..., 0] | 1])[..., -channel_count:].squeeze()
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(pixels, lossless=True))
    assert_array_equal(image := sc.read_image(tmp_path / "a.jxl"), pixels)
    assert (image.layout.rgb, image.layout.alpha) == (channel_count > 2, channel_count % 2 == 0)


def create_scanned_pdf(pixels, matrix=(1, 0, 0, 1), rotation=0):
    """Return a document whose page shows `pixels` at 144 dpi, turned by the signs in `matrix`."""
    document = pypdfium2.PdfDocument.new()
    width, height = np.abs(np.reshape(matrix, (2, 2))).T @ pixels.shape[1::-1] / 2
    page, image = document.new_page(width, height), pypdfium2.PdfImage.new(document)
    image.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.fromarray(pixels)))
    a, b, c, d = np.multiply(matrix, (width, height) * 2)
    image.set_matrix(pypdfium2.PdfMatrix(a, b, c, d, -min(a + c, 0), -min(b + d, 0)))
    page.insert_obj(image)
    page.gen_content()
    page.set_rotation(rotation)
    return document


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", [(1, 0, 0, 1), (1, 0, 0, -1), (0, 1, -1, 0), (0, 1, 1, 0)])
def test_a_pdf_scan_is_oriented_as_a_viewer_renders_it(matrix, rotation, tmp_path):
    document = create_scanned_pdf(RGB, matrix, rotation)
    document.save(tmp_path / "a.pdf")
    image = sc.read_image(tmp_path / "a.pdf")
    assert_array_equal(image, document[0].render(2).to_pil().convert("RGB"))
    assert image.layout.spacing == pytest.approx([25400 / 144] * 2)


def test_a_pdf_page_with_a_box_over_its_scan_is_rendered(tmp_path):
    document, raw = create_scanned_pdf(RGB), pypdfium2.raw
    page, box = document[0], raw.FPDFPageObj_CreateNewRect(0, 10, 10, 10)
    raw.FPDFPath_SetDrawMode(box, raw.FPDF_FILLMODE_WINDING, False)
    raw.FPDFPage_InsertObject(page, box)
    page.gen_content()
    document.new_page(72, 36)
    document.save(tmp_path / "a.pdf")
    expected = RGB.copy()
    expected[:20, :20] = 0
    assert_array_equal(sc.read_image(tmp_path / "a.pdf", page=0), expected)
    assert_array_equal(sc.read_image(tmp_path / "a.pdf", page=1), np.full((150, 300), 255))
    document.del_page(0)
    document.save(tmp_path / "blank.pdf")
    with pytest.raises(sc.UnreadableImageError, match="no scanned page"):
        sc.read_image(tmp_path / "blank.pdf")


def test_pdf_pages_keep_their_size_and_mode_on_many_threads(tmp_path):
    bilevel, gray = Image.fromarray(RGB[..., 0] > 99), Image.fromarray(RGB[:30, :, 1])
    write_pdf(path := tmp_path / "a.pdf", bilevel, gray)
    gray.save(jpeg := io.BytesIO(), "JPEG")  # as Pillow embeds it
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda index: sc.read_image(path, page=index % 2), range(16)))
    for first, second in zip(pages[::2], pages[1::2], strict=True):
        assert_array_equal(first, bilevel.convert("L"))
        assert_allclose(second.astype(int), Image.open(jpeg), atol=1)
    [item] = sc.batch(path, "binarize", tmp_path / "out")
    assert [sum(page["counts"]) for page in item.summary["pages"]] == [40 * 60, 30 * 60]
