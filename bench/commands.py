"""Whole runs of the command line: on one small file, which is mostly start-up, and on many."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tifffile
from PIL import Image

import spectralcut as sc
from spectralcut.cli.demo_scenes import draw_cells, draw_page

from .assays import draw_spots
from .harness import Figure, format_duration, time_alternately

FILE_COUNT = 100


def generate_jobs():
    yield Figure(
        "`spectralcut --help`", lambda: time_python("-m", "spectralcut", "--help"), "0.2 s"
    )
    yield Figure(
        "Python's start-up with NumPy and tifffile", lambda: time_python("-c", "import tifffile")
    )
    with tempfile.TemporaryDirectory() as name:
        directory, cells = Path(name), draw_cells()
        for subdirectory in "cells", "labels", "spots", "pages":
            (directory / subdirectory).mkdir()
        tifffile.imwrite(directory / "cells/0.tif", cells)
        sc.write_labels(directory / "labels/0.tif", sc.objects(cells).labels)
        tifffile.imwrite(directory / "spots/0.tif", draw_spots(cells.shape, 400))
        Image.fromarray(draw_page()).save(directory / "pages/0.png")
        for path, index in itertools.product([*directory.glob("*/0.*")], range(1, FILE_COUNT)):
            shutil.copy(path, path.with_stem(str(index)))
        for command in "threshold", "segment", "regions", "objects":
            yield create_figure(command, directory / "cells")
        yield create_figure("spots", directory / "spots")
        yield create_figure("binarize", directory / "pages")
        yield create_figure("measure", directory / "cells", "--labels", directory / "labels")
        select = ["-m", "spectralcut", "select", directory / "cells/0.tif", "--inside", "9,9"]
        select += ["-o", directory / "cutout.png"]
        yield Figure("`spectralcut select`, 0.3 MP", lambda: time_python(*select))


def run_python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def time_python(*arguments):
    return format_duration(time_alternately(lambda: run_python(*arguments))[0])


def create_figure(command, inputs, *options):
    def run_command(path):
        output = Path(tempfile.mkdtemp(dir=inputs.parent))
        output /= "table.csv" if command == "measure" else ""
        run_python("-m", "spectralcut", command, path, "-o", output, *options)

    def measure_times():
        first = next(inputs.glob("0.*"))
        times = time_alternately(lambda: run_command(first), lambda: run_command(inputs))
        return " and ".join(map(format_duration, times))

    return Figure(f"`spectralcut {command}`, 1 and {FILE_COUNT} files of 0.3 MP", measure_times)
