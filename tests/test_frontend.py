"""The interface for front ends. The napari plugin's own tests are in napari_plugin/."""

import shlex
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectralcut as sc
from spectralcut import frontend
from spectralcut.cli import main
from spectralcut.frontend import ValueType

ROOT = Path(__file__).parent.parent
EXAMPLE_VALUES = {
    ValueType.BOOLEAN: [True, False],
    ValueType.INTEGER: [3],
    ValueType.NUMBER: [0.1, -2.0, 1e-07],
    ValueType.TEXT: ["it's $HOME"],
    ValueType.NUMBERS: [(-1, 2.5, 2**63 + 1)],
    ValueType.BOUNDS: [(None, 3), (-1.5, None)],
    ValueType.CLASS_COUNT: [4, "auto"],
    ValueType.RANDOM_SEED: [2**64 - 1],
    ValueType.BOOLEAN_OR_CHOICE: [True, "dark"],
    ValueType.CHANNEL: [0, "Alexa 488"],
    ValueType.NAMES: [("solidity", "circularity")],
    ValueType.POINTS: [((1, 2), (3.5, 4))],
    ValueType.IMAGES: [(__file__,)],
}


@pytest.mark.parametrize("operation", frontend.list_operations(), ids=lambda each: each.name)
def test_the_command_line_parses_each_formatted_option_to_its_value(operation):
    output = {"out_dir" if operation.supports_batch else "output": "out"}
    for name, option in operation.options.items():
        for value in EXAMPLE_VALUES[option.type]:
            values = {**output, name: value}
            text = frontend.format_command(operation.name, [__file__], shell="posix", **values)
            context = main.commands[operation.name].make_context("", shlex.split(text)[2:])
            assert context.params.get(f"{name}__choice") or context.params[name] == value
            assert context.params.get(f"{name}__choice") in (None, value)


@given(st.text(st.characters(codec="ascii", min_codepoint=1), min_size=1))
def test_a_path_stays_one_argument_and_is_no_flag(path):
    words = shlex.split(frontend.format_command("regions", [path], out_dir=path, shell="posix"))
    assert words[2:] == ["./" * path.startswith("-") + path, "-o", path]


def test_powershell_gets_literal_strings():
    text = frontend.format_command(
        "objects", [r"C:\it's $x"], out_dir=r"D:\out", spacing=(1, 2), shell="powershell"
    )
    assert text == r"spectralcut objects 'C:\it''s $x' -o D:\out --spacing '1,2'"


def test_unknown_names_and_invalid_values_are_refused():
    with pytest.raises(TypeError, match="no parameter 'bins'"):
        frontend.format_command("threshold", ["a"], bins=4)
    with pytest.raises(ValueError, match="command must be one of"):
        frontend.list_parameters("typo")
    with pytest.raises(ValueError, match="count: 'many' is not a valid integer"):
        frontend.parse_parameter("regions", "count", "many")
    with pytest.raises(ValueError, match="given thresholds exclude other options"):
        frontend.get_operation("threshold").run([[1, 2]], thresholds=[1], classes=3)


def test_an_event_cancels_a_native_call_in_a_worker_thread():
    (event := threading.Event()).set()
    # The core first polls after 50 ms, and this image takes far longer.
    image = np.random.default_rng(0).integers(0, 255, (4000, 4000), np.uint8)

    def run_cancelled():
        with pytest.raises(CancelledError), frontend.cancel_on(event):
            sc.segment(image, 8, kernel="chi2", threads=1)
        assert sc._core.exchange_interrupt_check(None) is None

    with ThreadPoolExecutor(1) as executor:
        executor.submit(run_cancelled).result()


def test_write_table_keeps_text_as_text(tmp_path):
    table = {"=name": ["=1+1", None], "area": np.array([1 / 3, np.nan]), "offset": [-2, -2.5]}
    frontend.write_table(tmp_path / "a.csv", table)
    expected = ["'=name,area,offset", "'=1+1,0.333333333333,-2", ",,-2.5"]
    assert (tmp_path / "a.csv").read_text().splitlines() == expected


def test_write_table_formats_floats_as_a_batch_does(tmp_path):
    table = {"a": np.array([np.nan, 0.5], np.float32), "b": [123_456_789_012.0, 2.0]}
    frontend.write_table(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_text().splitlines() == ["a,b", ",123456789012.0", "0.5,2.0"]


def test_the_napari_manifest_lists_the_current_operations_and_formats(tmp_path):
    subprocess.run([sys.executable, ROOT / ".ci/write_manifest", tmp_path / "a.yaml"], check=True)
    stored = (ROOT / "python/spectralcut/napari/napari.yaml").read_text("utf-8")
    assert stored == (tmp_path / "a.yaml").read_text("utf-8"), "run .ci/write_manifest"


def test_the_package_and_plugin_discovery_import_neither_napari_nor_qt():
    program = (
        "import sys, spectralcut.napari; from spectralcut import *;"
        "sys.exit(any(name in sys.modules for name in ('napari', 'qtpy', 'PyQt6')))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
