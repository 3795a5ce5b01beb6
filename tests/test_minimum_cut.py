"""The grid's minimum cut against SciPy's maximum flow."""

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from spectralcut import _core

OFFSETS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def find_smallest_source_side(terminals, links):
    """Return the nodes that the source reaches in the residual graph of a maximum flow."""
    source, sink = terminals.size, terminals.size + 1
    nodes = np.arange(terminals.size).reshape(terminals.shape)
    arcs = [(np.full_like(nodes, source), nodes, terminals), (nodes, nodes * 0 + sink, -terminals)]
    for (dy, dx), capacities in zip(OFFSETS, links, strict=True):
        heads = np.roll(np.pad(nodes, 1, constant_values=-1), (-dy, -dx), (0, 1))[1:-1, 1:-1]
        arcs.append((nodes, heads, capacities * (heads >= 0)))
    tails, heads, capacities = np.concatenate(arcs, axis=1).reshape(3, -1).astype(np.int32)
    used = capacities > 0
    graph = sparse.csr_array((capacities[used], (tails[used], heads[used])), (sink + 1, sink + 1))
    residual = graph - csgraph.maximum_flow(graph, source, sink).flow
    return np.isin(nodes, csgraph.breadth_first_order(residual > 0, source)[0])


def make_random_grid(rng, max_capacity):
    """Return capacities with few or many terminals; a small `max_capacity` gives equal cuts."""
    shape = rng.integers(1, 36, 2)
    unary = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0, 3]))
    terminals = np.rint(2 * max_capacity * unary / abs(unary).max()) * (
        rng.random(shape) < rng.random() ** 2
    )
    links = rng.integers(0, 1 + max_capacity // rng.choice([1, 3]), (4, *shape))
    return terminals.astype(int), links * (rng.random(links.shape) < rng.choice([0.6, 1]))


@pytest.mark.parametrize("max_capacity", [3, 100, 16_383])
def test_the_cut_is_that_of_a_maximum_flow(max_capacity, cpu_level):
    rng = np.random.default_rng(max_capacity)
    for _ in range(60):
        terminals, links = make_random_grid(rng, max_capacity)
        assert np.array_equal(
            _core.minimum_cut(terminals, links), find_smallest_source_side(terminals, links)
        )


def test_a_long_path_is_cut_at_its_first_weakest_link():
    terminals, links = np.zeros((1, 5000)), np.full((4, 1, 5000), 9)
    terminals[0, [0, -1]] = 50, -50
    links[0, 0, [1234, 4000]] = 2
    assert np.flatnonzero(_core.minimum_cut(terminals, links)).tolist() == list(range(1235))


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (np.full((4, 2, 3), -1), "a link must be between 0 and 16383"),
        (np.full((4, 2, 3), 16_384), "a link must be between 0 and 16383"),
        (np.ones((2, 2, 3)), "four times as many links"),
    ],
)
def test_wrong_links_are_refused(links, message):
    with pytest.raises(ValueError, match=message):
        _core.minimum_cut(np.ones((2, 3)), links)
