"""`read_labels` and `write_labels`, checked with other libraries' readers and writers."""

import pickle

import nibabel
import nrrd
import numpy as np
import ome_types
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from ome_zarr_models.v05.image_label import ImageLabel
from PIL import Image

import spectralcut as sc
from batch_support import draw_bands, read_stored_labels, run_single, save_geotiff, save_image
from spectralcut._io.geometry import Geometry
from spectralcut._io.outputs import check_integrity, read_provenance
from spectralcut._io.provenance import Provenance
from spectralcut._io.write import choose_label_suffix, stream_label_pages, write_label_pages

LABELS = np.random.default_rng(0).integers(0, 6, (2, 5, 48, 64), np.uint8)
VOLUME, PLANE = LABELS[0], LABELS[0, 0]
BLOCKS = PLANE[:5, :6].repeat(11, 0).repeat(11, 1)
#: An oblique grid of 0.5 x 2 x 3 mm voxels.
AFFINE = ((-0.3, 1.6, 0, 10), (0.4, 1.2, 0, -20), (0, 0, 3, 30), (0, 0, 0, 1))
PATIENT = {"pixel_sizes": {"X": 500, "Y": 2000, "Z": 3000}, "unit": "micrometer"}


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    "operation, options",
    [("threshold", {}), ("objects", {}), ("binarize", {}), ("binarize", {"format": "tiff"})],
)
def test_batch_outputs_are_read_as_their_labels(tmp_path, suffix, operation, options):
    pixels = draw_bands(levels=(40, 200, 40, 200, 200))
    item = run_single(
        save_image(tmp_path / f"a{suffix}", pixels), tmp_path / "o", operation, **options
    )
    labels = sc.read_labels(item.output)
    assert labels.dtype.kind == "u"
    assert_array_equal(labels, item.result.labels)


@pytest.mark.parametrize(
    "name", ["L.png", "P.png", "P.gif", "P.bmp", "P.tif", "RGB.png", "LA.png", "I.tif", "F.tif"]
)
def test_label_images_of_other_programs_keep_their_values(tmp_path, name):
    image = Image.fromarray(PLANE).convert(name.partition(".")[0])
    if image.mode == "P":
        image.putpalette(np.random.default_rng(0).bytes(768))
    image.save(tmp_path / name, optimize=False)
    labels = sc.read_labels(tmp_path / name)
    assert labels.dtype.kind in "iu"
    assert_array_equal(labels, PLANE)


def test_each_rgb_color_is_one_label_and_black_is_zero(tmp_path):
    colors = np.uint8([[0, 0, 0], [0, 0, 9], [0, 9, 0], [0, 9, 9], [9, 0, 0], [255] * 3])
    assert_array_equal(sc.read_labels(save_image(tmp_path / "a.png", colors[PLANE])), PLANE)


@pytest.mark.parametrize("name", ["a.webp", "a.jp2"])
def test_lossless_files_of_lossy_formats_are_labels(tmp_path, name):
    Image.fromarray(BLOCKS).save(tmp_path / name, lossless=True)
    assert_array_equal(sc.read_labels(tmp_path / name), BLOCKS)


@pytest.mark.parametrize(
    "name, pixels, message",
    [("a.jpg", (BLOCKS > 2) * np.uint8(255), "lossy"), ("a.tif", PLANE / 2, "integers")],
)
def test_images_that_cannot_be_labels_are_refused(tmp_path, name, pixels, message):
    with pytest.raises(sc.UnreadableImageError, match=message):
        sc.read_labels(save_image(tmp_path / name, pixels))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])
@pytest.mark.parametrize("labels", [PLANE > 2, PLANE, PLANE.astype(np.int64) * 9000])
def test_written_values_are_the_labels(tmp_path, suffix, labels):
    sc.write_labels(path := tmp_path / f"a{suffix}", labels)
    assert_array_equal(read_stored_labels(path), labels)
    assert_array_equal(sc.read_labels(path), labels)


def test_axes_and_spacing_reach_tiff_and_zarr(tmp_path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.0}
    channels = np.stack([LABELS] * 2, 2)
    tifffile.imwrite(tmp_path / "a.ome.tif", channels, metadata={"axes": "TZCYX", **sizes})
    image = pickle.loads(pickle.dumps(sc.read_image(tmp_path / "a.ome.tif").copy()))
    for name in "b.tif", "b.zarr":
        sc.write_labels(tmp_path / name, LABELS, like=image)
        assert sc.read_labels(tmp_path / name).layout.spacing == (2, 0.25, 0.5)
    pixels = ome_types.from_tiff(tmp_path / "b.tif").images[0].pixels
    assert (pixels.size_t, pixels.size_z, pixels.physical_size_y) == (2, 5, 0.25)
    [multiscale] = ImageLabel.from_zarr(
        zarr.open_group(tmp_path / "b.zarr")
    ).ome_attributes.multiscales
    assert [axis.name for axis in multiscale.axes] == list("tzyx")


@pytest.mark.parametrize("unit", ["micrometer", None])
def test_spacing_of_a_cropped_picture_is_kept(tmp_path, unit):
    picture = sc.Picture(VOLUME, sc.Layout(spacing=(40, 30, 20), unit=unit))[:, ::2, 5:]
    sc.write_labels(tmp_path / "a.tif", np.asarray(picture), like=picture)
    assert sc.read_labels(tmp_path / "a.tif").layout == sc.Layout(spacing=(40, 60, 20), unit=unit)


def test_map_position_is_kept_but_not_for_a_flipped_picture(tmp_path):
    image = sc.read_image(save_geotiff(tmp_path / "a.tif", PLANE))
    sc.write_labels(tmp_path / "b.tif", PLANE, like=image)
    with rasterio.open(tmp_path / "a.tif") as source, rasterio.open(tmp_path / "b.tif") as labels:
        assert (labels.crs, labels.transform, labels.nodata) == (source.crs, source.transform, None)
    sc.write_labels(tmp_path / "c.tif", PLANE, like=image[::-1])
    with tifffile.TiffFile(tmp_path / "c.tif") as file:
        assert not file.is_geotiff


@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "TZYX"])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd"])
def test_patient_position_is_kept(tmp_path, suffix, axes):
    labels = LABELS[(0,) * (4 - len(axes))]
    geometry = Geometry(axes, **PATIENT, patient_affine=AFFINE)
    write_label_pages(path := tmp_path / f"a{suffix}", [(labels, geometry)], None)
    if suffix == ".nrrd":
        stored, header = nrrd.read(str(path))
        assert header["space"] == "left-posterior-superior"
        matrix = np.c_[header["space directions"][:3].T, header["space origin"]] * [[-1], [-1], [1]]
    else:
        image = nibabel.load(path, mmap=False)
        stored, matrix = np.asarray(image.dataobj), image.affine[:3]
        assert_allclose(image.get_qform(), AFFINE, atol=1e-5)
    assert_allclose(matrix, AFFINE[:3], atol=1e-5)
    assert_array_equal(np.squeeze(stored).T, labels)
    assert (stored.ndim == 4) == ("T" in axes)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_streamed_medical_labels_carry_a_checked_provenance(tmp_path, suffix):
    geometry, path = Geometry("TZYX", **PATIENT, patient_affine=AFFINE), tmp_path / f"a{suffix}"
    assert choose_label_suffix(None, [(LABELS, geometry)]) == ".nii.gz"

    def make_provenance(counts):
        return Provenance(
            '(a: "é").nii', summary={"counts": [each[:6].tolist() for each in counts]}
        )

    streams = [(LABELS.shape, iter(LABELS), geometry)]
    stream_label_pages(path, streams, make_provenance, np.zeros((256, 3), np.uint8))
    provenance = read_provenance(path)
    assert provenance.input_name == '(a: "é").nii'
    assert provenance.summary["counts"] == [np.bincount(each.ravel()).tolist() for each in LABELS]
    stored = nrrd.read(str(path))[0] if suffix == ".nrrd" else nibabel.load(path).get_fdata()
    assert_array_equal(stored.T, LABELS)
    assert check_integrity(path, provenance) == "intact"
    path.write_bytes(path.read_bytes()[:-2000])
    assert check_integrity(path, provenance) == "damaged"


@pytest.mark.parametrize(
    "name, labels, like, message",
    [
        ("a.jpg", PLANE, None, "must end in"),
        ("a.png", VOLUME, None, "one plane"),
        ("a.png", PLANE.astype(int) << 20, None, "65,535"),
        ("a.tif", PLANE.astype(int) - 1, None, "negative"),
        ("a.tif", PLANE / 2, None, "integers"),
        ("a.tif", PLANE, sc.Picture(VOLUME), "shape"),
        ("a.tif", PLANE, "a.png", "like"),
    ],
)
def test_invalid_arguments_write_nothing(tmp_path, name, labels, like, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sc.write_labels(tmp_path / name, labels, like=like)
    assert not list(tmp_path.iterdir())
