"""Turns labelled examples into training rows, and fits the networks on them."""

import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .native import Example, Library
from .network import Network, fit_network
from .scenes import GIVEN_POLARITY_DOMAINS, UNAMBIGUOUS_DOMAINS

LOCAL_WIDTHS, CONTEXTUAL_WIDTHS = (64, 24), (112, 48)
LOCAL_STEP_COUNT, CONTEXTUAL_STEP_COUNT = 100_000, 90_000
CONTEXTUAL_SEEDS = 0, 1
#: Finer levels than this hold nothing but the texture of large objects, and cost the most.
MAX_LEVEL_SIZE = 300_000
#: The most rows that one example gives, of candidates with and without a match.
MAX_ROW_COUNTS = 900, 700
#: An object of a public set weighs this many times one of a drawn scene.
REAL_WEIGHT = 2.5
#: The contextual network makes the decision, so its errors on unambiguous scenes weigh more.
UNAMBIGUOUS_WEIGHT = 3

type Rows = tuple[np.ndarray, np.ndarray]


def sample_rows(rows: np.ndarray, example: Example, emphasis: float) -> Rows:
    """Return a sample of `rows` with their weights.

    Candidates without a match are most of the rows and mostly easy, so they get 1 / `emphasis` of
    their weight. An example weighs as the square root of its object count.
    """
    rng = np.random.default_rng(len(rows))
    is_match = rows[:, -1] > 0.25
    samples, weights = [], []
    for group, max_count, weight in zip(
        (rows[is_match], rows[~is_match]), MAX_ROW_COUNTS, (1, 1 / emphasis), strict=True
    ):
        count = min(len(group), max_count)
        samples.append(group[rng.choice(len(group), count, replace=False)])
        weights.append(np.full(count, weight * len(group) / max(count, 1)))
    object_count = np.count_nonzero(np.bincount(example.labels.ravel())[1:])
    scale = (1 if example.domain.startswith("draw_") else REAL_WEIGHT) / (object_count + 4) ** 0.5
    return np.concatenate(samples), scale * np.concatenate(weights)


def collect_rows(
    examples: list[Example], collect: Callable[[Example], np.ndarray], emphasis: float
) -> list[Rows]:
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        return list(executor.map(lambda e: sample_rows(collect(e), e, emphasis), examples))


def fit_rows(
    examples: list[Example],
    samples: list[Rows],
    widths: tuple[int, int],
    step_count: int,
    seed: int,
) -> Network:
    """Fit a target that rises from 0 at an IoU of 0.3 to 1 at 0.9."""
    counts = Counter(example.domain for example in examples)
    rows = np.concatenate([rows for rows, _ in samples])
    weights = np.concatenate(
        [
            weights * max(1, 60 / counts[example.domain]) ** 0.5  # small sets count for more
            for example, (_, weights) in zip(examples, samples, strict=True)
        ]
    )
    targets = np.interp(rows[:, -1], [0.3, 0.6, 0.9], [0, 0.65, 1]).astype(np.float32)
    return fit_network(rows[:, :-1], targets, weights, widths, step_count, seed)


def collect_local_rows(library: Library, examples: list[Example]) -> list[Rows]:
    """A scene with a given polarity has no rows, since the other polarity has no labels."""

    def collect(example: Example) -> np.ndarray:
        is_labeled = example.domain not in GIVEN_POLARITY_DOMAINS
        return library.collect_local(example, MAX_LEVEL_SIZE if is_labeled else 0)

    return collect_rows(examples, collect, 3)


def fit_contextual_network(examples: list[Example], samples: list[Rows], seed: int) -> Network:
    weighted = [
        (rows, weights * (UNAMBIGUOUS_WEIGHT if example.domain in UNAMBIGUOUS_DOMAINS else 1))
        for example, (rows, weights) in zip(examples, samples, strict=True)
    ]
    return fit_rows(
        examples, weighted, CONTEXTUAL_WIDTHS, CONTEXTUAL_STEP_COUNT, seed
    ).round_parameters(3)


def fit_model(
    library: Library,
    examples: list[Example],
    local_rows: list[Rows],
) -> list[Network]:
    """Return the local network, and then a contextual one for each of CONTEXTUAL_SEEDS."""
    local = fit_rows(examples, local_rows, LOCAL_WIDTHS, LOCAL_STEP_COUNT, 0)
    rows = collect_rows(examples, lambda e: library.collect_contextual(e, local), 1)
    return [local, *(fit_contextual_network(examples, rows, seed) for seed in CONTEXTUAL_SEEDS)]
