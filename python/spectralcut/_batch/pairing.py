"""Pair images with the label images of any program, by name."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from .._io.outputs import read_provenance
from .._io.paths import list_visible_names
from .._io.registry import is_image_file
from .inputs import BatchInput, is_plain_directory
from .store.naming import OutputNamer, remove_suffix

#: What programs append to an image's name, such as `_cp_masks`, `-labels` or `.labels`.
_TAG_PART = re.compile(r"[._ -][^\W\d_]+$")


def pair_label_files(
    sources: list[BatchInput], namer: OutputNamer, directory: Path
) -> list[tuple[BatchInput, list[Path]]]:
    """Return each image with its candidates in `directory`. Label images are not inputs.

    A candidate has the image's name, with any suffix and an optional tag of words. One in the
    mirrored subdirectory is preferred, and then one without a tag.
    """
    input_paths = {os.path.realpath(path) for source in sources for path in source.list_paths()}
    stems = [namer.list_preferred_stems(source) for source in sources]
    known = {os.path.basename(stem) for each in stems for stem in each}
    candidates = defaultdict(list)
    for path in _list_label_files(directory):
        name = tagless = remove_suffix(path.name)
        # A label file that was found as an input cannot go by its own name.
        is_input = os.path.realpath(path) in input_paths
        while tagless not in known or (is_input and tagless == name):
            if tagless == (tagless := _TAG_PART.sub("", tagless)):
                break
        else:
            candidates[tagless].append((path, tagless != name))
    label_paths = {os.path.realpath(path) for each in candidates.values() for path, _ in each}
    name_counts = Counter(os.path.basename(each[0]) for each in stems)
    pairs = []
    for source, source_stems in zip(sources, stems, strict=True):
        if os.path.realpath(str(source.path)) in label_paths:
            continue
        ranked = [
            ((is_elsewhere, has_tag), path)
            for stem in source_stems
            for path, has_tag in candidates[os.path.basename(stem)]
            for is_elsewhere in [path.parent != (directory / stem).parent]
            if not is_elsewhere or name_counts[os.path.basename(stem)] <= 1
        ]
        best_rank = min((rank for rank, _ in ranked), default=None)
        pairs.append((source, [path for rank, path in ranked if rank == best_rank]))
    return pairs


def _list_label_files(directory: Path) -> list[Path]:
    """Search recursively, without the overlays, sheets and cell images that batches write."""
    paths = []
    for path in (directory / name for name in list_visible_names(directory)):
        if is_plain_directory(path):
            paths += [] if path.is_symlink() else _list_label_files(path)
        elif path.is_dir() or is_image_file(str(path)):
            provenance = read_provenance(path)
            paths += [path] if not provenance or provenance.summary else []
    return paths
