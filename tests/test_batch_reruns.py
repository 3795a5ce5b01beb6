"""What a second run may replace, and what results.csv says after it."""

import errno
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import zarr
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import spectralcut as sc
from batch_support import (
    draw_bands,
    edit_labels,
    list_file_names,
    read_report,
    read_stored_labels,
    run_single,
    save_image,
    save_images,
    save_ngff,
)
from spectralcut.cli import main

each_format = pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])


def save_input(path, seed=0):
    if path.suffix != ".zarr":
        return save_image(path, draw_bands(seed))
    zarr.create_array(path, data=draw_bands(seed), overwrite=True)
    return path


def read_columns(out, *columns):
    return [tuple(row[column] for column in columns) for row in read_report(out)]


@each_format
@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("directory, operation", [("second", "threshold"), ("first", "segment")])
def test_the_output_of_another_input_or_operation_is_kept(tmp_path, suffix, directory, operation):
    first, out = save_input(tmp_path / f"first/a{suffix}"), tmp_path / "out"
    save_input(tmp_path / f"second/a{suffix}", 3)
    labels = read_stored_labels(output := run_single(first, out).output)
    [refused] = sc.batch(tmp_path / directory, operation, out)
    assert isinstance(refused.error, FileExistsError)
    assert "--overwrite" in refused.message
    assert_array_equal(read_stored_labels(output), labels)
    assert read_columns(out, "status", "verb") == [("ok", "threshold"), ("failed", "")]
    replaced = run_single(tmp_path / directory, out, operation, overwrite=True)
    assert_array_equal(read_stored_labels(output), replaced.result.labels)
    assert read_columns(out, "input", "verb") == [(str(replaced.source), operation)]


def test_a_retargeted_link_is_another_input(tmp_path, symlinks):
    save_input(tmp_path / "first/a.png"), save_input(tmp_path / "second/a.png", 3)
    (link := tmp_path / "latest").symlink_to("first")
    run_single(link, out := tmp_path / "out")
    link.unlink(), link.symlink_to("second")
    assert "another input" in next(sc.batch(link, out_dir=out)).message
    save_input(tmp_path / "first/a.png", 2)
    assert not run_single(tmp_path / "first", out).skipped


def test_only_the_level_that_is_read_counts_as_the_input(tmp_path):
    path, out = save_ngff(tmp_path / "a.zarr", draw_bands(), "yx"), tmp_path / "out"
    run_single(path, out, level=1)
    for name, skipped in ("s0", True), ("s1", False):
        zarr.open(path / name, mode="r+")[0] = 200
        assert run_single(path, out, level=1).skipped == skipped
    zarr.open(path, mode="r+").attrs["note"] = "calibrated"
    assert not run_single(path, out, level=1).skipped


def test_arrays_are_identified_by_their_content(tmp_path):
    run_single([draw_bands(0)], tmp_path)
    assert run_single([draw_bands(0)], tmp_path, classes=3).result.n_classes == 3
    for other in draw_bands(3), np.ma.masked_less(draw_bands(0), 40):
        assert "another input" in next(sc.batch([other], out_dir=tmp_path)).message


@each_format
@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("keep_provenance", [True, False])
def test_a_corrected_output_is_kept(tmp_path, suffix, keep_provenance):
    source, out = save_input(tmp_path / f"in/a{suffix}"), tmp_path / "out"
    edit_labels(output := run_single(source, out).output, keep_provenance)
    corrected = read_stored_labels(output)
    counts = " ".join(map(str, np.bincount(corrected.ravel())))
    for _ in range(2):
        kept = run_single(source, out)
        assert (kept.status, kept.output, "--overwrite" in kept.message) == ("kept", output, True)
        assert read_columns(out, "status", "output", "counts") == [("kept", output.name, counts)]
    assert "changed" in str(next(sc.batch(source, out_dir=out, classes=3)).error)
    assert_array_equal(read_stored_labels(output), corrected)
    assert run_single(source, out, overwrite=True).status == "ok"
    assert_array_equal(read_stored_labels(output), draw_bands() > 120)
    assert sorted(os.listdir(out)) == [output.name, "results.csv"]


def test_an_annotated_overlay_is_kept(tmp_path):
    run_single(source := save_input(tmp_path / "a.png"), out := tmp_path / "out", overlay=True)
    edit_labels(overlay := out / "a.overlay.png", keep_provenance=True)
    drawn = overlay.read_bytes()
    run_single(source, out, classes=3)
    assert next(sc.batch(source, out_dir=out, classes=4, overlay=True)).status == "failed"
    assert overlay.read_bytes() == drawn


def test_overwrite_keeps_inputs_and_foreign_files(tmp_path):
    files = [save_input(tmp_path / "a.png"), save_input(tmp_path / "out/a.png", 1)]
    before = [path.read_bytes() for path in files]
    for out in tmp_path, tmp_path / "out":
        assert run_single(files[0], out, overwrite=True).output.name == "a.labels.png"
    assert [path.read_bytes() for path in files] == before


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_project_resumes(tmp_path, move):
    def run_project(project):
        options = {"mask": project / "mask.png", "overlay": True}
        return list(sc.batch(project / "in", out_dir=project / "out", **options))

    for name in "a.png", "b.tif", "c.zarr", "d.png":
        save_input(tmp_path / "old/in" / name)
    save_image(tmp_path / "old/mask.png", np.indices((40, 56))[0] > 3)
    run_project(tmp_path / "old")
    move(tmp_path / "old", new := tmp_path / "new")
    save_input(new / "in/d.png", 3)
    assert [(i.status, i.skipped) for i in run_project(new)] == [("ok", True)] * 3 + [("ok", False)]
    assert all(str(new) in row["input"] for row in read_report(new / "out"))
    assert sorted(path.name for path in (new / "out").glob("*.csv")) == ["results.csv"]


def test_the_report_follows_the_directory(tmp_path):
    a, b, c = save_images(tmp_path / "in", 3)
    (bad := tmp_path / "in/bad.png").write_text("text")
    list(sc.batch([a, bad], out_dir=(out := tmp_path / "out"), classes=3, method="otsu"))
    run_single(b, out, "regions"), run_single(c, out, mask=a, bounds=(9, None), dark=True)
    assert read_columns(out, "input", "verb", "options") == [
        (str(a), "threshold", "classes=3 method=otsu"),
        (str(bad), "", ""),
        (str(b), "regions", ""),
        (str(c), "threshold", "bounds=9,None dark=True mask=0.png"),
    ]
    bad.unlink(), (out / "1.png").unlink()
    run_single(c, out)
    assert read_columns(out, "output") == [("0.png",), ("2.png",)]
    (out / "results.csv").unlink()
    run_single(c, out)
    assert read_columns(out, "input", "method")[0] == ("0.png", "otsu")


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b",ok,", b",redo,", 1),
        lambda data: data.replace(b",,", b",blurred,", 1),
        lambda data: data.replace(b"\r\n", b",note\r\n"),
        lambda data: b"\xef\xbb\xbf" + data.replace(b",", b";"),
        lambda data: b"".join(data.splitlines(keepends=True)[:-1]),
        lambda data: data.decode().encode("utf-16"),
        lambda _: b"well,dose\nA1,5\n",
    ],
)
def test_an_edited_report_is_backed_up_and_the_run_continues(tmp_path, edit, caplog):
    *first, last = save_images(tmp_path / "in", 3)
    list(sc.batch(first, out_dir=(out := tmp_path / "out")))
    (out / "results.csv").write_bytes(edited := edit((out / "results.csv").read_bytes()))
    run_single(last, out), run_single(last, out)
    assert sorted(read_columns(out, "output", "status")) == [(f"{n}.png", "ok") for n in range(3)]
    assert list_file_names(out)[3:] == ["results-1.csv", "results.csv"]
    assert (out / "results-1.csv").read_bytes() == edited
    assert "results-1.csv" in caplog.text


def test_a_report_saved_during_the_run_is_kept(tmp_path):
    for item in sc.batch([draw_bands(0), draw_bands(1)], out_dir=tmp_path):
        if item.source == 0:
            (tmp_path / "results.csv").write_text("mine")
    assert (tmp_path / "results-1.csv").read_text() == "mine"
    assert len(read_report(tmp_path)) == 2


def test_the_next_run_repairs_the_report_after_a_kill(tmp_path):
    *files, last = save_images(tmp_path / "in", 9)
    list(sc.batch(files, out_dir=(out := tmp_path / "out")))
    code = (
        "import os, sys, spectralcut as sc\n"
        "for item in sc.batch(sys.argv[2:], out_dir=sys.argv[1], classes=3): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, out, *files], check=True)
    assert len(read_report(out)) == 8
    run_single(last, out)
    assert sorted(row["input"] for row in read_report(out)) == [
        str(path) for path in [*files, last]
    ]
    for row in read_report(out):
        counts = np.bincount(read_stored_labels(out / row["output"]).ravel())
        assert row["counts"].split() == [str(count) for count in counts]


def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    first, second = save_images(tmp_path / "in", 2)
    run_single(first, out := tmp_path / "out")
    before = read_report(out)
    with monkeypatch.context() as patch:
        patch.setattr("spectralcut._batch.store.report_file.list_fields", raise_disk_full)
        with pytest.raises(OSError, match="No space"):
            list(sc.batch(second, out_dir=out))
    assert (read_report(out), list_file_names(out)) == (before, ["0.png", "1.png", "results.csv"])
    run_single(first, out)
    assert len(read_report(out)) == 2


def test_a_busy_directory_refuses_a_second_run(tmp_path):
    save_images(tmp_path / "in", 2)
    next(running := sc.batch(tmp_path / "in", out_dir=tmp_path / "out"))
    command = ["threshold", str(tmp_path / "in"), "-o", str(tmp_path / "out")]
    refused = CliRunner().invoke(main, command)
    assert (refused.exit_code, "another run" in refused.stderr) == (1, True)
    assert [item.status for item in running] == ["ok"]
    assert CliRunner().invoke(main, command).exit_code == 0


def test_linked_directories_are_searched_once_and_by_their_own_names(tmp_path, symlinks):
    files = [save_image(tmp_path / directory / "a.png") for directory in ("in/p", "in/q", "far")]
    for link, target in {"p/q": "in/q", "q/p": "in/p", "x": "far", "y": "far"}.items():
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    found = [item.source for item in sc.batch(tmp_path / "in")]
    assert found == [*files[:2], tmp_path / "in/x/a.png"]


def test_the_command_line_reports_kept_and_ignored_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_images(tmp_path / "in", 1)
    for name in "a.txt", "b.TXT", "c.doc", "README", ".hidden":
        (tmp_path / "in" / name).write_text("other")
    CliRunner().invoke(main, "threshold in -o in/out")
    edit_labels(tmp_path / "in/out/0.png", keep_provenance=False)
    (tmp_path / "in/out").rename("out")
    result = CliRunner().invoke(main, "threshold in -o out")
    assert (result.exit_code, result.stdout[:12]) == (0, "0 ok, 1 kept")
    assert "is kept; overwrite=True (--overwrite) replaces it" in result.stderr
    assert "Files left out: 2 .txt, 1 .doc, 1 without a suffix\n" in result.stderr
    assert "1 ok" in CliRunner().invoke(main, "threshold in -o out --overwrite").stdout
