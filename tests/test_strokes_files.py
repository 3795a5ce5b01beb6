"""Stroke files, and batches that learn from them."""

import csv
import gc
import io
import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from distributed import Client
from PIL import Image, ImageDraw, ImageFilter

import spectralcut as sc
from spectralcut._io import read
from spectralcut.cli import main
from test_segment_seeds import draw_scene

RED, ORANGE, YELLOW, BLUE = (230, 20, 30), (240, 130, 15), (250, 240, 0), (20, 40, 250)
LINES = [(10, 15, 110, 22), (10, 45, 60, 50), (15, 80, 110, 70), (100, 5, 85, 90)]


def draw_stroke_coverage(line, width=7, softness=0.0):
    """Return the alpha of a stroke along `line`, with antialiased edges."""
    large = Image.new("L", (480, 384))
    ImageDraw.Draw(large).line([4 * n for n in line], 255, 4 * width)
    return large.reduce(4).filter(ImageFilter.GaussianBlur(softness))


def paint_strokes(colors, opacity=1.0, background=(0, 0, 0, 0), **brush_options):
    layer = Image.new("RGBA", (120, 96), background)
    for color, line in zip(colors, LINES, strict=False):
        stroke = Image.new("RGBA", layer.size, color)
        stroke.putalpha(
            draw_stroke_coverage(line, **brush_options).point(lambda alpha: alpha * opacity)
        )
        layer.alpha_composite(stroke)
    return layer.convert("RGBa").convert("RGBA")  # which rounds faint colors, as programs do


def premultiply_alpha(layer):
    return Image.frombytes("RGBA", layer.size, layer.convert("RGBa").tobytes())


STROKE_COLORS = [RED, ORANGE, YELLOW, BLUE]  # blue crosses two others, and orange lies between two
WHITE = (255, 255, 255, 255)
LAYERS = {
    "antialiased.png": lambda: paint_strokes(STROKE_COLORS),
    "hairlines.png": lambda: paint_strokes(STROKE_COLORS, width=1),
    "soft.png": lambda: paint_strokes(STROKE_COLORS, softness=2),
    "translucent.png": lambda: paint_strokes(STROKE_COLORS, opacity=0.5),
    "faint.png": lambda: paint_strokes(STROKE_COLORS, opacity=0.2, softness=1),
    "dark-edges.png": lambda: premultiply_alpha(paint_strokes(STROKE_COLORS)),
    "indexed.png": lambda: paint_strokes(STROKE_COLORS).quantize(),
    "layer.tif": lambda: paint_strokes(STROKE_COLORS),
    "layer.webp": lambda: paint_strokes(STROKE_COLORS),
    "on-white.png": lambda: paint_strokes(STROKE_COLORS, background=WHITE).convert("RGB"),
    "on-white.gif": lambda: paint_strokes(STROKE_COLORS, background=WHITE).convert("RGB"),
    "on-white.jpg": lambda: paint_strokes(STROKE_COLORS, background=WHITE).convert("RGB"),
    "soft-on-white.png": lambda: paint_strokes(STROKE_COLORS, background=WHITE, softness=1.5),
    "on-black.png": lambda: paint_strokes(STROKE_COLORS, background=(0, 0, 0, 255)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_each_stroke_color_is_one_class(name, tmp_path):
    LAYERS[name]().save(tmp_path / name)
    strokes = sc.read_strokes(tmp_path / name)
    found = [list(bytes.fromhex(color[1:])) for color in strokes.colours.values()]
    np.testing.assert_allclose(found, STROKE_COLORS, atol=30)
    for number, line in enumerate(LINES, 1):
        marked = strokes.labels == number
        assert marked.sum() > 30
        assert np.asarray(draw_stroke_coverage(line, 11))[marked].all()


def test_black_and_white_are_stroke_colors(tmp_path):
    paint_strokes([(255, 255, 255), (0, 0, 0)]).convert("LA").save(tmp_path / "a.png")
    assert sc.read_strokes(tmp_path / "a.png").colours == {1: "#000000", 2: "#ffffff"}
    Image.fromarray(np.uint8([[0, 0, 0, 255, 128]])).save(tmp_path / "b.png")
    assert sc.read_strokes(tmp_path / "b.png").labels.tolist() == [[0, 0, 0, 2, 1]]


@pytest.mark.parametrize("name", ["L.png", "P.png", "P.tif", "RGB.png", "I;16.png", "F.tif"])
def test_a_label_image_keeps_its_numbers(name, tmp_path):
    strokes = draw_scene()[2]
    image = Image.fromarray(strokes).convert(name.partition(".")[0])
    if image.mode == "P":
        image.putpalette([0, 0, 0, *np.random.default_rng(0).integers(0, 255, 765).tolist()])
    image.save(tmp_path / name)
    found = sc.read_strokes(tmp_path / name)
    assert np.array_equal(found, strokes) and not found.colours


def test_strokes_merged_with_their_image_are_refused(tmp_path):
    Image.fromarray(draw_scene(channels=(3,))[0]).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png.*without the image"):
        sc.read_strokes(tmp_path / "a.png")


def colorize_strokes(strokes):
    table = np.zeros((256, 4), np.uint8)
    table[[3, 9, 200]] = [[*color, 255] for color in (RED, YELLOW, BLUE)]
    return Image.fromarray(table[strokes])


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("ab"):
        Image.fromarray(draw_scene(seed=seed)[0]).save(f"in/{name}.png")
    Image.fromarray(draw_scene()[2]).save("in/strokes.png")
    return tmp_path


def run_segment(arguments):
    result = CliRunner().invoke(main, ["segment", *arguments.split()])
    gc.unfreeze()  # the command expects its process to end
    return result


def read_png_values(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_directory_is_labeled_and_the_fit_saved(working_directory):
    arguments = (
        "in -o out --seeds in/strokes.png --example in/a.png --overlay --sheet --outlines --json"
    )
    result = run_segment(arguments)
    assert result.exit_code == 0, result.output
    expected = sc.segment(draw_scene()[0], seeds=draw_scene()[2])
    assert np.array_equal(read_png_values("out/b.png"), expected.apply(draw_scene(seed=1)[0]))
    rows = list(
        csv.DictReader(io.StringIO((working_directory / "out/results.csv").read_text("utf-8-sig")))
    )
    assert [row["output"] for row in rows] == ["a.png", "b.png"]
    assert [int(rows[0][f"pixels_{n}"]) for n in expected.numbers] == expected.counts.tolist()
    means = json.loads(result.stdout.splitlines()[0])["means"]
    np.testing.assert_allclose([means[n] for n in expected.numbers], expected.means, rtol=1e-5)
    assert "2 done before" in run_segment(arguments).output
    assert run_segment("in/b.png -o next --fit out/segment.fit").exit_code == 0
    assert np.array_equal(read_png_values("next/b.png"), read_png_values("out/b.png"))
    assert "drop dark" in run_segment("in/b.png -o next --fit out/segment.fit --dark").output


def test_color_has_one_label_in_all_examples(working_directory):
    (_, truth, on_a), on_b = draw_scene(), draw_scene(seed=1)[2]
    colorize_strokes(on_a * (on_a != 3)).save("on-a.png")
    colorize_strokes(on_b * (on_b == 3)).save("on-b.png")
    result = run_segment(
        "in/a.png -o out --seeds on-a.png --example in/a.png --seeds on-b.png --example in/b.png"
    )
    assert "#e6141e are class 1" in result.stderr
    legend = (working_directory / "out/segment.seeds.csv").read_text().split()
    assert legend == ["class,colour", "1,#e6141e", "2,#faf000", "3,#1428fa"]
    assert (np.array([0, 3, 9, 200])[read_png_values("out/a.png")] == truth).mean() > 0.95


@pytest.mark.parametrize("shape", [(96, 120), (20, 48, 48)])
def test_a_streamed_file_is_its_own_example(shape, working_directory, monkeypatch):
    image, _, strokes = draw_scene(shape)
    tifffile.imwrite("big.tif", image, tile=(32, 32), photometric="minisblack")
    tifffile.imwrite("strokes.tif", strokes, photometric="minisblack")
    monkeypatch.setattr(read, "STREAM_BYTES", 1000)
    (item,) = sc.batch("big.tif", "segment", "out", seeds="strokes.tif")
    expected = sc.segment(image, seeds=strokes)
    assert np.array_equal(tifffile.imread(item.output), expected.labels)
    assert [item.summary["counts"][n] for n in expected.numbers] == expected.counts.tolist()


def test_a_cluster_applies_the_fit():
    (image, _, strokes), other = draw_scene(), draw_scene(seed=1)[0]
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        (item,) = sc.batch([other], "segment", seeds=strokes, example=image, scheduler=client)
    assert np.array_equal(item.result.labels, sc.segment(image, seeds=strokes).apply(other))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in --seeds in/strokes.png", "need --example"),
        ("in --example in/a.png", "in pairs"),
        ("in/a.png --seeds in/strokes.png --shared", "drop shared"),
        ("in/a.png --seeds in/strokes.png --dark", "drop dark"),
        ("in/a.png --seeds in/strokes.png --classes 2", "mark 3 classes"),
        ("in/a.png --seeds in/strokes.png --kernel chi2", "kernel tunes"),
        ("in/a.png --seeds small.png", "example's shape (96, 120), got (5, 5)"),
        ("in/a.png --seeds empty.png", "mark no pixel"),
    ],
)
def test_invalid_usage_writes_nothing(arguments, message, working_directory):
    Image.new("L", (5, 5)).save("small.png")
    Image.new("RGBA", (120, 96)).save("empty.png")
    result = run_segment(f"{arguments} -o out")
    assert result.exit_code == 2 and message in result.output
    assert not (working_directory / "out").exists()
