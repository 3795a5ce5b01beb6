"""The command line, from arguments to files and exit status."""

import contextlib
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import spectralcut as sc
from batch_support import (
    draw_bands,
    list_file_names,
    read_report,
    read_stored_labels,
    save_image,
    save_images,
)
from spectralcut.cli import main

COMMAND = [sys.executable, "-m", "spectralcut"]
WINDOWS = sys.platform == "win32"


@pytest.fixture(autouse=True)
def _enter_directory_with_inputs(tmp_path, monkeypatch):
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, filter(None, paths))))
    monkeypatch.chdir(tmp_path)
    save_images(tmp_path / "in", 2)


def run_cli(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def run_without(line, *modules):
    """Run the command `line` in a process where `modules` cannot be imported."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    code += "from spectralcut.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *line.split()], capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout.decode()


@pytest.mark.parametrize(
    "line, expected",
    [
        ("threshold", lambda image: sc.threshold(image).labels),
        (
            "threshold --classes 3 --method kapur --ignore 40 --threads 1",
            lambda image: sc.threshold(image, 3, method="kapur", ignore=40).labels,
        ),
        (
            "threshold --flatten --classes auto",
            lambda image: sc.threshold(image, "auto", flatten=True).labels,
        ),
        ("threshold --thresholds 0,40.5", lambda image: np.searchsorted([0, 40.5], image)),
        ("threshold --bounds 190,", lambda image: sc.threshold(image, bounds=(190, None)).labels),
        (
            "segment --classes 2 --kernel mahalanobis --seed 3",
            lambda image: sc.segment(image, 2, kernel="mahalanobis", seed=3).labels,
        ),
        ("regions --count 5", lambda image: sc.regions(image, 5).labels),
    ],
)
def test_outputs_are_the_librarys_labels(tmp_path, line, expected):
    assert run_cli(f"{line} in -o out").exit_code == 0
    assert list_file_names(tmp_path / "out") == ["0.png", "1.png", "results.csv"]
    assert_array_equal(read_stored_labels(tmp_path / "out/1.png"), expected(draw_bands(1)))


def test_more_labels_than_the_palette_holds_suggest_an_overlay(tmp_path):
    save_image(
        tmp_path / "noise.png", np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    )
    assert "--overlay" in run_cli("regions noise.png -o out --count 256").stderr
    assert run_cli("regions noise.png -o out --count 255").stderr == ""


def test_channel_mask_and_shared(tmp_path):
    images = np.stack([np.dstack([draw_bands(s + c) for c in range(3)]) for s in range(2)])
    for index, image in enumerate(images):
        save_image(tmp_path / f"in/{index}.png", image)
    save_image(tmp_path / "mask.png", valid := np.indices((40, 56))[0] > 9)
    assert run_cli("threshold in -o out --channel 0 --mask mask.png --shared").exit_code == 0
    expected = sc.threshold(images[..., 0], mask=valid).labels
    assert_array_equal([read_stored_labels(tmp_path / f"out/{i}.png") for i in range(2)], expected)


def test_a_failed_input_gives_exit_1_and_json_says_why(tmp_path):
    (tmp_path / "in/bad.png").write_text("text")
    result = run_cli("threshold in -o out --json")
    first, _, bad = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert first["thresholds"] == sc.threshold(draw_bands(0)).thresholds.tolist()
    assert (first["status"], first["error"], bad["status"]) == ("ok", None, "failed")
    assert "not an image" in bad["error"]
    assert "bad.png" in result.stderr


@pytest.mark.parametrize(
    "line, text",
    [
        ("threshold in", "--out"),
        ("threshold absent -o out", "absent"),
        ("threshold empty -o out", "no images"),
        ("threshold in -o in/0.png", "is a file"),
        ("threshold in/0.png -o mask.png", "takes a directory"),
        ("threshold in -o out --method best", "otsu"),
        ("threshold in -o out --classes 1", "classes"),
        ("threshold in -o out --classes many", "many"),
        ("threshold in -o out --method li --classes 3", "classes=2"),
        ("threshold in -o out --thresholds 9,3", "ascend"),
        ("threshold in -o out --thresholds 9 --shared", "shared"),
        ("threshold in -o out --mask empty", "empty"),
        ("segment in -o out --kernel best", "wmd"),
        ("regions in -o out --count 0", "count"),
        ("regions in -o out --shared", "--shared"),
        ("compare in/0.png -o in/0.png", "not an earlier sheet"),
        ("compare in/0.png -o sheet.jpg", ".png"),
        ("demo -o in/1.png", "not an earlier sheet"),
    ],
)
def test_wrong_usage_gives_exit_2_and_writes_nothing(tmp_path, line, text):
    (tmp_path / "empty").mkdir()
    result = run_cli(line)
    assert result.exit_code == 2
    assert text in result.stderr
    assert list_file_names(tmp_path) == ["in/0.png", "in/1.png"]


def test_help_has_examples_and_needs_no_numpy():
    assert "spectralcut binarize scans/" in run_without("--help", "numpy", "rich")
    for operation in "threshold", "binarize", "segment", "regions", "compare":
        assert f"spectralcut {operation} " in run_cli(f"{operation} --help").stdout


def test_help_names_every_method_and_kernel():
    for operation, known in ("threshold", "THRESHOLD_METHODS"), ("segment", "SEGMENT_KERNELS"):
        assert all(
            name in run_cli(f"{operation} --help").stdout for name in getattr(sc._core, known)
        )


def test_a_batch_of_tiff_files_does_not_spend_time_importing_pillow(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", draw_bands())
    assert "1 ok" in run_without("threshold a.tif -o out", "PIL")


def test_previews_need_no_optional_dependencies(tmp_path):
    extras = ("matplotlib", "dask", "zarr", "scipy", "sklearn", "skimage", "cv2")
    printed = run_without("demo", *extras)
    operations = "threshold", "objects", "binarize", "segment", "regions", "select"
    assert all(f"sc.{operation}(" in printed for operation in operations)
    assert "60 objects" in printed
    run_without("compare in/0.png -o sheet.png", *extras)
    run_without(f"threshold {save_image(tmp_path / 'a.tif')} -o out --overlay", *extras)
    for name in "spectralcut-demo.png", "sheet.png", "out/a.overlay.png":
        assert read_stored_labels(tmp_path / name).std() > 20


@pytest.mark.parametrize(
    "image", [draw_bands(), draw_bands(dtype=np.float32) / 9, np.ones((5, 5), np.uint16)]
)
@pytest.mark.parametrize("options", ["", "--classes 3 --flatten"])
def test_compare_lists_every_method(tmp_path, image, options):
    save_image(tmp_path / "a.tif", image)
    result = run_cli(f"compare a.tif -o sheet.png {options}")
    listed = [line.split()[0] for line in result.stdout.splitlines()]
    assert listed == ["auto", "dcut", "otsu", "kapur", "kittler", "tao", "li", "triangle", "Saved"]


@pytest.mark.skipif(WINDOWS, reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar():
    reader, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    command, output = [*COMMAND, "threshold", "in", "-o", "out"], b""
    with subprocess.Popen(command, stderr=terminal, env=environment):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux reports a closed terminal as an error
            while chunk := os.read(reader, 2**16):
                output += chunk
    os.close(reader)
    text = output.decode(errors="replace")
    assert "labelling" in text
    assert "2/2" in text


def test_any_name_can_be_printed_to_a_pipe(tmp_path):
    save_image(tmp_path / "细胞.png")
    done = subprocess.run([*COMMAND, "threshold", "细胞.png", "-o", "αβ"], capture_output=True)
    assert done.returncode == 0
    assert "细胞.png ->" in done.stdout.decode()
    assert f"see {os.path.join('αβ', 'results.csv')}" in done.stdout.decode()


@pytest.mark.skipif(not WINDOWS, reason="other shells expand wildcards themselves")
def test_wildcards_are_expanded_and_brackets_are_not(tmp_path):
    (
        save_images(tmp_path / "day[1]", 2),
        save_image(tmp_path / "a1.png"),
        save_image(tmp_path / "a[1].png"),
    )
    subprocess.run([*COMMAND, "threshold", "day[1]/*.png", "a[1].png", "-o", "out"], check=True)
    assert list_file_names(tmp_path / "out") == [
        "a[1].png",
        "day[1]/0.png",
        "day[1]/1.png",
        "results.csv",
    ]


#: Raises SIGINT itself, since Windows cannot send that signal to just one other process.
INTERRUPTED = """
import os, signal, threading, time
from spectralcut.__main__ import run
def interrupt():
    while not os.path.exists("out/5.png"):
        time.sleep(0.002)
    signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
threading.Thread(target=interrupt, daemon=True).start()
run()
"""


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_stopped_run_is_finished_by_the_next(tmp_path, stop):
    image = save_image(tmp_path / "big.png", draw_bands(shape=(600, 600)))
    for index in range(200):
        (tmp_path / f"in/{index}.png").write_bytes(image.read_bytes())
    command = COMMAND if stop == "kill" else [sys.executable, "-c", INTERRUPTED]
    arguments = ["threshold", "in", "-o", "out", "--threads", "2"]
    with subprocess.Popen([*command, *arguments], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "out/5.png").exists():
            time.sleep(0.002)
        if stop == "kill":
            process.kill()
        stderr = process.communicate()[1].decode()
    done = list((tmp_path / "out").glob("[0-9]*.png"))
    assert 0 < len(done) < 200
    expected = sc.threshold(sc.read_image(image)).labels
    assert all(np.array_equal(read_stored_labels(path), expected) for path in done)
    if stop == "Ctrl-C":
        assert (process.returncode, stderr.split()[0]) == (130, "Stopped")
        assert len(list_file_names(tmp_path / "out")) == len(done) + 1
    assert f"200 ok ({len(done)} done before)" in run_cli("threshold in -o out").stdout
    assert len(list_file_names(tmp_path / "out")) == len(read_report(tmp_path / "out")) + 1 == 201
