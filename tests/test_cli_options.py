"""Options reach the operations with the same values as in Python."""

import numpy as np
import pytest
from click.testing import CliRunner
from skimage import data

import spectralcut as sc
from batch_support import read_stored_labels, save_image
from spectralcut.cli import main


@pytest.mark.parametrize(
    "operation, flags, options",
    [
        ("threshold", "--polarity bright", {"flatten": "bright"}),
        ("threshold", "--flatten --polarity dark", {"flatten": "dark"}),
        ("segment", "--no-refine", {"refine": False}),
    ],
)
def test_flags_match_the_python_options(operation, flags, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / "a.png", page := data.page())
    assert CliRunner().invoke(main, f"{operation} a.png -o out {flags}").exit_code == 0
    labels = read_stored_labels(tmp_path / "out/a.png")
    assert np.array_equal(labels, getattr(sc, operation)(page, **options).labels)
    assert not np.array_equal(labels, getattr(sc, operation)(page).labels)
