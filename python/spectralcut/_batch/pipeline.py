"""One input from start to finish: skip it if its outputs are current, else read, process, write."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._image.convert import is_lazy, to_array
from .._image.label_kind import LabelKind
from .._io import write
from .._io.provenance import Provenance
from .._io.writers import LabelStream
from .._render.palette import get_class_palette
from .artifacts import ARTIFACT_WRITERS
from .artifacts.base import ArtifactWriter
from .config import BatchConfig
from .corrections import measure_correction
from .inputs import BatchInput
from .process import pack_results, process_series
from .store.cache import JobResult, OutputCache
from .store.naming import OutputPaths
from .summary import SummaryBuilder
from .units import InputSeries, iterate_input


class Job(NamedTuple):
    source: BatchInput
    paths: OutputPaths | None = None


def run_job(config: BatchConfig, job: Job, threads: int, is_exclusive: bool) -> JobResult:
    source, paths = job
    if source.error is not None:
        raise source.error
    if source.working_directory is None:
        source = source._replace(array=to_array(source.array))
    cache = paths and OutputCache(source, paths, config)
    writers = [create(cache, config, threads) for create in ARTIFACT_WRITERS] if cache else []
    cached = cache.find_current_output() if cache and not cache.paths.is_new else None
    if cache and cached and cached.kept_reason:
        key, path = cache.get_key(), cached.output
        measured, problem = measure_correction(path, key, cache, config, threads, is_exclusive)
        reason = cached.kept_reason + (problem and f". It cannot be measured: {problem}")
        return JobResult(replace(cached.provenance, summary=measured), path, True, reason)
    if cached and all(each.is_current(cached.output) for each in writers if each.is_requested):
        return cached

    content = cache.read_content() if cache else None
    groups = iterate_input(
        source, config.task, config.input, threads, is_exclusive, content=content
    )
    with closing(groups):
        return _process_input(groups, cache, writers, config, threads)


def _process_input(
    groups: Iterator[list[InputSeries]],
    cache: OutputCache | None,
    writers: Sequence[ArtifactWriter[Any]],
    config: BatchConfig,
    threads: int,
) -> JobResult:
    """`groups` are the series that are in memory together. Only a paged document has several."""
    first_groups = list(itertools.islice(groups, 2))
    is_paged, is_streamed = len(first_groups) > 1, is_lazy(first_groups[0][0].pixels)
    summary, results = SummaryBuilder(config.task), list[Any]()
    requested = [writer for writer in writers if writer.is_requested]
    # The in-memory labels of a paged or streamed file would add up to more than memory holds.
    returns_results = config.output.returns_results and not (is_paged and cache)

    def generate_labels(series: InputSeries) -> Iterator[Any]:
        nonlocal returns_results
        for unit in process_series(series, config.task, threads, counts_lazy_labels=not cache):
            summary.add(unit)
            for writer in requested:
                writer.add(unit)
            returns_results &= not is_streamed or is_lazy(unit.labels)
            if returns_results:
                results.append(unit.result)
            yield unit.labels

    all_series = itertools.chain.from_iterable(itertools.chain(first_groups, groups))
    streams = ((series.shape, generate_labels(series), series.geometry) for series in all_series)
    if not cache:
        for _, labels, _ in streams:
            deque(labels, maxlen=0)
        output, provenance = None, Provenance(summary=summary.build())
    elif is_streamed:
        output, provenance = _stream_labels(list(streams), summary, cache, config)
    else:
        output, provenance = _write_labels(streams, is_paged, summary, cache, config)
    if output:
        for writer in writers:
            writer.commit(output, provenance)
    return JobResult(provenance, output, result=pack_results(results) if returns_results else None)


def _stream_labels(
    streams: list[LabelStream], summary: SummaryBuilder, cache: OutputCache, config: BatchConfig
) -> tuple[Path, Provenance]:
    """Write each array of `streams` as soon as it is computed."""
    suffix = write.choose_stream_suffix(cache.input_path, [geometry for *_, geometry in streams])
    path, (shape, labels, geometry) = cache.get_writable_path(suffix), streams[0]
    # The palette depends on the class count, which is known only after the first unit.
    streams[0] = shape, itertools.chain([next(labels)], labels), geometry
    has_classes = config.task.operation.label_kind.has_classes
    palette = get_class_palette(max(1, summary.class_count)) if has_classes else None
    return path, write.stream_label_pages(
        path, streams, lambda counts: cache.create_provenance(summary.build(counts)), palette
    )


def _write_labels(
    streams: Iterator[LabelStream],
    is_paged: bool,
    summary: SummaryBuilder,
    cache: OutputCache,
    config: BatchConfig,
) -> tuple[Path, Provenance]:
    """Compute all of `streams`, and then write them to one file."""
    kind = config.task.operation.label_kind
    store: Any = write.CompressedLabels if is_paged else np.asarray
    pages = [(store(_stack(list(labels)).reshape(shape)), g) for shape, labels, g in streams]
    if kind is LabelKind.BILEVEL:
        path = cache.get_writable_path(write.choose_bilevel_suffix(pages, config.output.format))
        write.write_bilevel_pages(
            path, pages, provenance := cache.create_provenance(summary.build())
        )
        return path, provenance
    if is_paged:
        expanded: list[LabelStream] = [(p.shape, map(np.asarray, [p]), g) for p, g in pages]
        return _stream_labels(expanded, summary, cache, config)
    suffix = write.choose_label_suffix(cache.input_path, pages)
    path = cache.get_writable_path(suffix, [labels for labels, _ in pages])
    provenance = cache.create_provenance(summary.build())
    palette = get_class_palette(summary.class_count)
    write.write_label_pages(path, pages, provenance, palette, kind.invalid_label)
    return path, provenance


def _stack(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else np.stack(arrays)
