"""Scores a segmentation against people's, with the three region measures of BSDS500."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import entropy
from skimage import measure, metrics

LAYOUT = "images/NAME.jpg and truth/NAME.npz, whose array `truth` stacks people's label images"


def list_photographs(directory: Path) -> list[Path]:
    paths = sorted(directory.glob("images/*.jpg"))
    if not paths:
        raise SystemExit(f"{directory} must hold {LAYOUT}")
    return paths


def compare_segmentations(found: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """The covering of `truth` by `found`, the Rand index, and the variation of information."""
    both = metrics.contingency_table(truth, found).toarray()
    true_areas, found_areas = both.sum(axis=1), both.sum(axis=0)
    union = np.add.outer(true_areas, found_areas) - both
    covering = np.average((both / union.clip(1)).max(axis=1), weights=true_areas)
    split_pairs = np.sum(true_areas**2) + np.sum(found_areas**2) - 2 * np.sum(both**2)
    rand = 1 - split_pairs / (found.size * (found.size - 1))
    joint, first, second = (entropy(x.ravel(), base=2) for x in (both, true_areas, found_areas))
    return covering, rand, 2 * joint - first - second


def score_photographs(
    paths: list[Path], label: Callable[[np.ndarray], np.ndarray]
) -> list[np.ndarray]:
    """For each photograph, a row of scores for each person. Regions are connected components."""
    tables = []
    for path in paths:
        components = measure.label(
            label(np.asarray(Image.open(path).convert("RGB"))), background=-1
        )
        truths = np.load(path.parents[1] / "truth" / f"{path.stem}.npz")["truth"]
        tables.append(np.array([compare_segmentations(components, truth) for truth in truths]))
    return tables


def summarize_scores(tables: list[np.ndarray]) -> tuple[float, float, float]:
    """As in BSDS500, covering is a mean over segmentations, and the others over photographs."""
    _, rand, variation = np.mean([table.mean(axis=0) for table in tables], axis=0)
    return np.concatenate(tables)[:, 0].mean(), rand, variation
