"""The batch commands: progress, messages and the exit status."""

import io
import json
import logging
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from .._batch import Item, batch
from .._batch.api import ProgressCallback
from .._batch.log import logger
from .._batch.store.scan import REPORT_NAME
from .._batch.summary import find_count_name, list_pages
from .._io.errors import UnreadableImageError
from .._render.palette import PALETTE
from .common import format_units, list_units, translate_errors

_EXIT_INTERRUPTED = 130  # as shells report Ctrl-C
_MAX_LISTED_INPUTS = 10  # up to this many get a line each; results.csv lists them all
_FILE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pdf", ".csv")


@contextmanager
def _defer_warnings() -> Iterator[None]:
    """Print warnings at the end, where no progress bar or list of failures hides them."""
    logger.addHandler(handler := logging.StreamHandler(text := io.StringIO()))
    try:
        yield
    finally:
        logger.removeHandler(handler)
        click.echo(text.getvalue(), err=True, nl=False)


@_defer_warnings()
def run_command(
    operation: str, inputs: tuple[str, ...], out_dir: Path, as_json: bool = False, **options: Any
) -> None:
    if out_dir.suffix.lower() in _FILE_SUFFIXES and not out_dir.is_dir():
        raise click.UsageError(f"-o takes a directory for the outputs, got the file name {out_dir}")
    counts: Counter[str] = Counter()
    units: set[str] = set()
    lines: list[str] = []
    exceeds_palette = False
    start = time.perf_counter()
    try:
        with (
            translate_errors(),
            _show_progress() as progress,
            closing(batch(inputs, operation, out_dir, progress=progress, **options)) as items,
        ):
            for item in items:
                counts.update([item.status, *["skipped"] * item.skipped])
                exceeds_palette |= _get_max_label(item) >= len(PALETTE)
                units.update(list_units(item.summary))
                if as_json:
                    print(_format_json(item), flush=True)
                if item.message:
                    print(_format_message(item), file=sys.stderr)
                elif len(lines) <= _MAX_LISTED_INPUTS:
                    lines.append(_format_result(item))
    except KeyboardInterrupt:
        click.echo(f"Stopped after {_format_counts(counts)}. Run it again to finish.", err=True)
        sys.exit(_EXIT_INTERRUPTED)
    if not as_json and len(lines) <= _MAX_LISTED_INPUTS:
        click.echo("".join(f"{line}\n" for line in lines).encode(errors="replace"), nl=False)
    seconds, report = time.perf_counter() - start, out_dir / REPORT_NAME
    sizes = format_units(units, options)
    click.echo(f"{_format_counts(counts)} in {seconds:.2f} s{sizes}; see {report}", err=as_json)
    if exceeds_palette and not options.get("overlay"):
        click.echo("Viewers show over 255 labels almost black; add --overlay.", err=True)
    sys.exit(1 if counts["failed"] else 0)


@contextmanager
def _show_progress() -> Iterator[ProgressCallback | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("searching", total=None)

        def update_bar(stage: str, count: int, total: int | None) -> None:
            if count == 0:
                bar.reset(task, total=total, description=stage)
            bar.update(task, completed=count)

        yield update_bar


def _get_max_label(item: Item) -> int:
    return int(max(page.get(find_count_name(page) or "", 0) for page in list_pages(item.summary)))


def _format_message(item: Item) -> str:
    names_file = item.error is None or isinstance(item.error, UnreadableImageError)
    return f"{item.status}: {'' if names_file else f'{item.source}: '}{item.message}"


def _format_result(item: Item) -> str:
    output = item.output
    if output and output.is_relative_to(Path.cwd()):
        output = output.relative_to(Path.cwd())
    if "pages" in item.summary:
        return f"{item.source} -> {output}  {len(item.summary['pages'])} pages"
    statistics = ", ".join(
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in item.summary.items()
    )
    status = "" if item.status == "ok" else f"{item.status}: "
    return f"{item.source} -> {output}  {status}{statistics}"


def _format_json(item: Item) -> str:
    output = item.output and str(item.output)
    record = {"input": str(item.source), "status": item.status, "output": output, **item.summary}
    return json.dumps({**record, "skipped": item.skipped, "error": item.message or None})


def _format_counts(counts: Counter[str]) -> str:
    statuses = ("ok", "blank", "kept", "failed")
    text = ", ".join(f"{counts[s]} {s}" for s in statuses if counts[s] or s == "ok")
    return f"{text} ({counts['skipped']} done before)" if counts["skipped"] else text
