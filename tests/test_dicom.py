"""DICOM files and series give rescaled values, in slice order, at their patient position."""

import imagecodecs
import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import Dataset, encaps, uid

import spectralcut as sc

VOLUME = np.random.default_rng(0).integers(-2000, 2000, (4, 10, 12), np.int16)
SAGITTAL = [0, 1, 0, 0, 0, -1]  # whose normal points along -x


def create_dataset(pixels, photometric="MONOCHROME2", bits=None, **elements):
    dataset = Dataset()
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.SOPClassUID = uid.CTImageStorage
    dataset.update(elements)
    return dataset


def save(dataset, path):
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_series(directory, volume=VOLUME, depths=(0, 2, 4, 6), number=1, prefix="", **elements):
    """The file names and the instance numbers are in another order than the positions."""
    for plane, depth, name in zip(volume, depths, "cadb", strict=False):
        dataset = create_dataset(
            plane,
            SeriesInstanceUID=f"1.2.{number}",
            SeriesNumber=number,
            InstanceNumber=ord(name),
            ImageOrientationPatient=SAGITTAL,
            ImagePositionPatient=[50 - depth, 7, 9],
            PixelSpacing=[0.5, 0.25],
            SliceThickness=5,
            **elements,
        )
        save(dataset, directory / f"{prefix}{name}")


@pytest.mark.parametrize(
    ("slope", "intercept", "kind"), [(1, -1024, "i"), (40, 0, "i"), (0.25, 3, "f")]
)
def test_a_file_without_a_suffix_is_found_and_rescaled(slope, intercept, kind, tmp_path):
    rescale = {"RescaleSlope": slope, "RescaleIntercept": intercept}
    dataset = create_dataset(VOLUME[0], ImagerPixelSpacing=[0.2, 0.1], **rescale)
    dataset.preamble = b"II*\0".ljust(128, b"\0")
    image = sc.read_image(save(dataset, tmp_path / "1.2.3"))
    assert_array_equal(image, VOLUME[0].astype(float) * slope + intercept)
    assert (image.dtype.kind, image.layout.spacing) == (kind, (200, 100))
    assert [item.status for item in sc.batch(tmp_path, method="otsu")] == ["ok"]


@pytest.mark.usefixtures("streaming")
def test_a_series_is_one_volume_whose_labels_keep_the_patient_position(tmp_path):
    save_series(tmp_path / "ct")
    (tmp_path / "ct/README").write_text("notes")
    (tmp_path / "ct/copy").write_bytes((tmp_path / "ct/a").read_bytes())
    assert_array_equal(image := sc.read_image(tmp_path / "ct"), VOLUME, strict=True)
    assert image.layout.spacing == (2000, 500, 250)
    for is_rerun in False, True:
        [item] = sc.batch(tmp_path, "threshold", tmp_path / "out", thresholds=[0])
        assert (item.status, item.skipped) == ("ok", is_rerun)
    labels = nibabel.load(item.output)
    assert_array_equal(labels.get_fdata().T, VOLUME > 0)
    # Column 4, row 2 of slice 3 is at LPS (50 - 6, 7 + 4 * 0.25, 9 - 2 * 0.5).
    assert_allclose(labels.affine @ [4, 2, 3, 1], [-44, -8, 8, 1], atol=1e-5)


def test_every_series_and_image_of_a_directory_is_an_input(tmp_path):
    save_series(tmp_path, number=2, prefix="x")
    save_series(tmp_path, -VOLUME, number=3)
    save(create_dataset(VOLUME[0]), tmp_path / "scout")
    save(create_dataset(VOLUME[0], SOPClassUID=uid.BasicTextSRStorage), tmp_path / "report")
    Image.fromarray(VOLUME[0] > 0).save(tmp_path / "photo.png")
    items = list(sc.batch(tmp_path, method="otsu"))
    assert [item.source.name for item in items] == ["series-2", "series-3", "scout", "photo.png"]
    assert all(item.status == "ok" for item in items)
    assert_array_equal(sc.read_image(tmp_path / "series-3"), -VOLUME)


def test_radiographs_of_one_series_stay_separate(tmp_path):
    for index, plane in enumerate(VOLUME):
        save(create_dataset(plane, SeriesInstanceUID="1.2"), tmp_path / f"{index}.dcm")
    assert [item.result.labels.shape for item in sc.batch(tmp_path)] == [VOLUME.shape[1:]] * 4


def test_repeated_positions_are_time_points(tmp_path):
    save_series(tmp_path, -VOLUME, TemporalPositionIdentifier=2)
    save_series(tmp_path, prefix="x", TemporalPositionIdentifier=1)
    assert_array_equal(sc.read_image(tmp_path), [VOLUME, -VOLUME])


def test_a_series_with_a_gap_has_no_slice_spacing(tmp_path, caplog):
    save_series(tmp_path, depths=(0, 2, 6, 8))
    assert sc.read_image(tmp_path).layout.spacing == (500, 250)
    assert "unevenly spaced" in caplog.text


@pytest.mark.filterwarnings("ignore")  # pydicom remarks on the damage too
@pytest.mark.parametrize("length", [200, 450, -20])
def test_a_truncated_slice_is_reported(length, tmp_path):
    save_series(tmp_path)
    (tmp_path / "b").write_bytes((tmp_path / "b").read_bytes()[:length])
    with pytest.raises(sc.UnreadableImageError):
        sc.read_image(tmp_path)
    assert [item.status for item in sc.batch(tmp_path)].count("failed") == 1


def test_the_size_limit_counts_all_slices_and_a_missing_library_names_the_extra(
    tmp_path, monkeypatch
):
    save_series(tmp_path)
    with pytest.raises(sc.UnreadableImageError, match="max_pixels"):
        sc.read_image(tmp_path, max_pixels=VOLUME.size - 1)
    for module in "errors", "readers.dicom":
        monkeypatch.setattr(f"spectralcut._io.{module}.find_spec", lambda name: None)
    with pytest.raises(sc.UnreadableImageError, match=r"spectralcut\[formats\]"):
        sc.read_image(tmp_path)


def create_item(**elements):
    (item := Dataset()).update(elements)
    return [item]


def test_an_enhanced_file_has_a_position_and_a_rescale_for_each_frame(tmp_path):
    shared = create_item(
        PixelMeasuresSequence=create_item(PixelSpacing=[0.5, 0.25]),
        PlaneOrientationSequence=create_item(ImageOrientationPatient=SAGITTAL),
    )
    per_frame = [
        create_item(
            PlanePositionSequence=create_item(ImagePositionPatient=[3 * index, 0, 0]),
            PixelValueTransformationSequence=create_item(RescaleSlope=1, RescaleIntercept=index),
        )[0]
        for index in range(4)
    ]
    dataset = create_dataset(
        VOLUME, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=per_frame
    )
    image = sc.read_image(save(dataset, tmp_path / "a.dcm"))
    assert_array_equal(image, (VOLUME + np.arange(4)[:, None, None])[::-1])
    assert image.layout.spacing == (3000, 500, 250)


def test_the_frames_of_a_cine_loop_are_time_points(tmp_path):
    rgb = np.stack([VOLUME] * 3, -1).astype(np.uint8)
    path = save(create_dataset(rgb, "RGB", FrameTime=33), tmp_path / "a.dcm")
    assert_array_equal(sc.read_image(path), rgb)
    assert [page["time"] for page in next(sc.batch(path)).summary["pages"]] == [0, 1, 2, 3]


ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(
        a, codecformat="j2k", bitspersample=12
    ),
}


@pytest.mark.parametrize("syntax", ENCODERS)
def test_compressed_signed_frames_keep_their_values(syntax, tmp_path):
    dataset = create_dataset(VOLUME, bits=12)
    frames = VOLUME.view(np.uint16) & 0xFFF
    dataset.PixelData = encaps.encapsulate([bytes(ENCODERS[syntax](frame)) for frame in frames])
    dataset.file_meta.TransferSyntaxUID = syntax
    assert_array_equal(sc.read_image(save(dataset, tmp_path / "a.dcm")), VOLUME)
