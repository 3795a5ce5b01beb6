"""The registry, the option declarations and the public functions agree with each other."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spectralcut as sc
from spectralcut import _core
from spectralcut._image.input import ImageInput
from spectralcut._operations.base import SupportsSharedFit, get_operation
from spectralcut._operations.options import get_declarations
from spectralcut._operations.registry import OPERATIONS
from spectralcut._operations.segment import FitKeywords

IMAGE = np.kron([[0, 0, 0], [0, 200, 0], [0, 0, 0]], np.ones((12, 12))).astype(np.uint8)
FUNCTION_NAMES = {"spots": "find_spots"}
BATCH_ONLY_OPTIONS = {"thresholds", "example", "cell_channel", "spot_channel", "properties"}

for_each_operation = pytest.mark.parametrize("name", OPERATIONS)


@for_each_operation
def test_run_matches_the_public_function(name):
    operation = get_operation(name)
    values = {"inside": [(18, 18)]} if "inside" in operation.option_names else {}
    result = operation.run(ImageInput(IMAGE), operation.create_options(values), 1)
    assert_array_equal(
        result.labels, getattr(sc, FUNCTION_NAMES.get(name, name))(IMAGE, **values).labels
    )
    assert set(operation.statistic_names) <= set(operation.get_statistics(result))
    assert isinstance(operation, SupportsSharedFit) == OPERATIONS[name].supports_shared_fit
    assert pickle.loads(pickle.dumps(operation)) is operation


@for_each_operation
def test_a_path_passed_as_an_image_names_the_reader(name, tmp_path):
    with pytest.raises(TypeError, match=r"got \w+Path; read_image"):
        getattr(sc, FUNCTION_NAMES.get(name, name))(tmp_path / "a.png")


@for_each_operation
def test_the_public_function_has_the_declared_options_and_defaults(name):
    parameters = inspect.signature(getattr(sc, FUNCTION_NAMES.get(name, name))).parameters
    defaults = {key: parameter.default for key, parameter in parameters.items()}
    if "options" in parameters:
        defaults |= dict.fromkeys(FitKeywords.__optional_keys__)
    declared = vars(OPERATIONS[name].options_type())
    for option in declared.keys() - BATCH_ONLY_OPTIONS:
        assert defaults[option] == declared[option]


@for_each_operation
def test_the_core_accepts_every_declared_choice(name):
    operation = get_operation(name)
    for option, declaration in get_declarations(operation.options_type).items():
        for choice in declaration.choices:
            operation.create_options({option: choice})
        if declaration.choices:
            with pytest.raises(ValueError, match="unknown"):
                operation.create_options({option: "unknown"})
        complete = {"method": _core.THRESHOLD_METHODS, "kernel": _core.SEGMENT_KERNELS}
        assert set(complete.get(option, ())) <= set(declaration.choices)
    with pytest.raises(TypeError, match=f"{name} has no option 'typo'"):
        operation.create_options({"typo": 1})


def test_the_registry_does_not_import_numpy():
    program = "import sys, spectralcut._operations.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
