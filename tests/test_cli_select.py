"""`spectralcut select`, from files to files."""

import imagecodecs
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageCms

from scenes import add_noise, draw_ball
from spectralcut.cli import main

FOREGROUND = draw_ball(90, 120) == 1
PHOTO = add_noise(np.where(FOREGROUND[..., None], (200, 50, 40), (60, 130, 70)), 4)
BOX = "--box 10,15,75,100"


@pytest.fixture(autouse=True)
def _save_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")


def run_select(arguments, status=0):
    result = CliRunner().invoke(main, ["select", *arguments.split()])
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("hint", [BOX, "--inside 42,56 --inside 45,60 --outside 5,5"])
def test_the_cutout_holds_only_the_foreground(hint):
    assert f"{FOREGROUND.sum()} pixels" in run_select(f"photo.png -o cut.png {hint}")
    expected = np.dstack([PHOTO, np.full(FOREGROUND.shape, 255)]) * FOREGROUND[..., None]
    np.testing.assert_array_equal(imagecodecs.imread("cut.png"), expected)


@pytest.mark.parametrize(
    ("background", "stroke_color"),
    [
        ("#0000", "black"),
        ("#0000", "red"),
        ("white", "black"),
        ("white", "red"),
        ("black", "white"),
    ],
)
def test_strokes_come_from_files_and_a_mask_serves_as_one(background, stroke_color):
    layer = Image.new("RGBA", (120, 90), background)
    layer.paste(stroke_color, (50, 40, 62, 43))
    layer.save("strokes.png")
    run_select("photo.png -o mask.png --inside strokes.png --as-mask")
    np.testing.assert_array_equal(np.array(Image.open("mask.png").convert("L")), 255 * FOREGROUND)
    run_select("photo.png -o again.png --inside mask.png")
    np.testing.assert_array_equal(imagecodecs.imread("again.png")[..., 3] > 0, FOREGROUND)


@pytest.mark.parametrize(
    "pixels", [PHOTO.astype(np.uint16) * 257, PHOTO[..., 0].astype(np.uint16) * 16, PHOTO[..., 0]]
)
def test_bit_depth_and_gray_are_kept(pixels):
    imagecodecs.imwrite("deep.png", pixels)
    run_select(f"deep.png -o cut.png {BOX}")
    cutout = imagecodecs.imread("cut.png")
    np.testing.assert_array_equal(cutout[FOREGROUND][:, :-1], np.atleast_3d(pixels)[FOREGROUND])
    np.testing.assert_array_equal(cutout[..., -1], FOREGROUND * np.iinfo(pixels.dtype).max)


def test_float_pixels_become_a_displayable_cutout():
    Image.fromarray(PHOTO[..., 0].astype(np.float32) / 7).save("float.tif")
    run_select(f"float.tif -o cut.png {BOX}")
    np.testing.assert_array_equal(imagecodecs.imread("cut.png")[..., 3] > 0, FOREGROUND)


@pytest.mark.parametrize("name", ["phone.jpg", "phone.tif"])
def test_a_rotated_photograph_keeps_its_icc_profile_and_resolution(name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (exif := Image.Exif())[0x0112] = 6
    rotated = Image.fromarray(np.rot90(PHOTO))
    rotated.save(name, exif=exif, icc_profile=profile, dpi=(300, 300), subsampling=0)
    run_select(f"{name} -o cut.png {BOX}")
    with Image.open("cut.png") as cutout:
        assert cutout.info["icc_profile"] == profile
        assert cutout.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert ((np.array(cutout)[..., 3] > 0) == FOREGROUND).mean() > 0.99


def test_only_an_unedited_cutout_is_replaced():
    run_select(f"photo.png -o cut.png {BOX}")
    run_select(f"photo.png -o cut.png {BOX} --outside 12,17")
    Image.fromarray(PHOTO).save("cut.png")
    assert "--overwrite" in run_select(f"photo.png -o cut.png {BOX}", 2)
    np.testing.assert_array_equal(imagecodecs.imread("cut.png"), PHOTO)
    run_select(f"photo.png -o cut.png {BOX} --overwrite")
    assert "is an input" in run_select(f"photo.png -o photo.png {BOX} --overwrite", 2)
    np.testing.assert_array_equal(imagecodecs.imread("photo.png"), PHOTO)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o cut.png", "needs a hint"),
        ("-o cut.png --inside 5,5 --outside 5,5", "contradict"),
        ("-o cut.png --inside 500,5", "90 rows"),
        ("-o cut.png --inside missing.png", "a row and a column, or a file"),
        ("-o cut.png --box 1,2,3", "top, left, bottom, right"),
        (f"-o cut.jpg {BOX}", ".png"),
    ],
)
def test_wrong_usage_names_its_cause_and_writes_nothing(arguments, message, tmp_path):
    assert message in run_select(f"photo.png {arguments}", 2)
    assert [path.name for path in tmp_path.iterdir()] == ["photo.png"]
