import contextlib

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import spectralcut as sc

matplotlib.use("Agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(params=sc.cpu_levels())
def cpu_level(request):
    """Runs a test once at each instruction set that this CPU has."""
    before = sc.cpu_level()
    sc.set_cpu_level(request.param)
    yield request.param
    sc.set_cpu_level(before)


@pytest.fixture(params=["in memory", "streamed"])
def streaming(request, monkeypatch):
    """Runs a test a second time with small files taken for large ones."""
    if request.param == "streamed":
        monkeypatch.setattr("spectralcut._io.read.STREAM_BYTES", 1)


@pytest.fixture(scope="session")
def symlinks(tmp_path_factory):
    """Skips a test where none can be made: Windows asks for a privilege, and Wine only pretends."""
    link = tmp_path_factory.mktemp("symlinks") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to("nowhere")
    if not link.is_symlink():
        pytest.skip("symbolic links cannot be made here")
