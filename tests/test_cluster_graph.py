import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from reference.cluster import solve_graph_cut
from spectralcut import SpectralCut

each_objective = pytest.mark.parametrize("objective", ["ncut", "dcut"])


def fit_graph(graph, clusters=2, **options):
    return SpectralCut(clusters, affinity="precomputed", **options).fit(graph)


def make_planted_graph(nodes, clusters, inside=16, between=2):
    """Return a graph with about `inside` edges per node within its cluster, `between` to others."""
    truth = np.arange(nodes) % clusters
    probability = np.where(truth[:, None] == truth, inside * clusters, between) / nodes
    upper = np.triu(np.random.default_rng(nodes).random((nodes, nodes)) < probability, 1)
    return (upper + upper.T).astype(float), truth


def make_grid_graph(rows, columns, decades=0):
    def path(length):
        return sparse.eye_array(length, k=1)

    upper = sparse.kronsum(path(rows), path(columns), format="csr")
    upper.data = 10 ** np.random.default_rng(0).uniform(-decades, 0, upper.nnz)
    return upper + upper.T


def make_cliques(*sizes):
    return block_diag(*(np.ones((size, size)) for size in sizes))


BLOBS = make_blobs(700, centers=[[0, 0], [5, 0], [1, 6]], random_state=0)
GRAPHS = {
    "small": lambda: make_planted_graph(60, 3)[0],
    "planted": lambda: make_planted_graph(600, 5)[0],
    "neighbors": lambda: kneighbors_graph(BLOBS[0], 8).toarray(),
    "gaussian": lambda: rbf_kernel(BLOBS[0], gamma=0.5),
    "path": lambda: make_grid_graph(1, 700).toarray(),
    "grid": lambda: make_grid_graph(17, 41).toarray(),
    "uneven grid": lambda: make_grid_graph(17, 41, decades=4).toarray(),
    "two components": lambda: block_diag(
        make_grid_graph(9, 40).toarray(), make_grid_graph(7, 27).toarray()
    ),
}


@pytest.mark.parametrize(("clusters", "mu"), [(3, None), (5, None), (5, 1e-3)])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_eigenpairs_are_scipys(name, clusters, mu):
    graph = GRAPHS[name]()
    result = fit_graph(graph, clusters, objective="dcut" if mu else "ncut", regularization=mu)
    values, embedding = solve_graph_cut(graph, clusters, mu)
    np.testing.assert_allclose(1 - result.eigenvalues_, 1 - values, rtol=2e-3, atol=1e-12)
    # The angles between rows do not depend on the basis.
    angles = result.embedding_ @ result.embedding_.T - embedding @ embedding.T
    assert np.abs(angles).mean() < 0.01


@each_objective
def test_every_cpu_and_thread_count_agrees(cpu_level, objective):
    points, truth = make_blobs(9000, centers=[[0, 0], [6, 0], [1, 7]], random_state=0)
    graph = kneighbors_graph(points, 10)
    one, three = (fit_graph(graph, 3, objective=objective, threads=count) for count in (1, 3))
    assert ari(truth, one.labels_) > 0.99
    np.testing.assert_array_equal(one.embedding_, three.embedding_)
    np.testing.assert_array_equal(one.labels_, three.labels_)


def test_a_long_path_is_cut_symmetrically():
    nodes = 30_000
    result = fit_graph(make_grid_graph(1, nodes), 3)
    exact = 1 - np.cos(np.pi * np.arange(3) / (nodes - 1))
    np.testing.assert_allclose(1 - result.eigenvalues_, exact, rtol=1e-3, atol=1e-14)
    assert (np.diff(result.labels_) >= 0).all()
    sizes = np.bincount(result.labels_)
    assert abs(sizes[0] - sizes[2]) < nodes / 100


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_storage_and_units_do_not_matter():
    graph, truth = make_planted_graph(300, 3)
    expected = fit_graph(graph, 3)
    assert ari(truth, expected.labels_) == 1
    rows, columns = np.nonzero(graph)
    # Each entry as two halves and a zero, in no order.
    order = np.random.default_rng(0).permutation(3 * len(rows))
    order = order[np.argsort(np.tile(rows, 3)[order], kind="stable")]
    weights = np.repeat([0.5, 0, 0.5], len(rows))[order]
    starts = 3 * np.searchsorted(rows, np.arange(301))
    noncanonical = sparse.csr_array((weights, np.tile(columns, 3)[order], starts))
    variants = [
        noncanonical,
        noncanonical.tocoo(),
        sparse.csr_matrix(graph),
        graph.tolist(),
        np.triu(graph),
    ]
    variants += [
        sparse.coo_array(graph).asformat(name) for name in ("csc", "lil", "dok", "bsr", "dia")
    ]
    variants += [graph.astype(dtype) for dtype in (bool, np.uint8, np.float32, ">f8")]
    variants += [sparse.csr_array(graph.astype(dtype)) for dtype in (bool, np.int64)]
    variants += [np.asfortranarray(graph), graph * 1e308, graph * 1e-320, graph + 1e9 * np.eye(300)]
    for variant in variants:
        result = fit_graph(variant, 3)
        np.testing.assert_array_equal(result.labels_, expected.labels_)
        np.testing.assert_allclose(abs(result.embedding_), abs(expected.embedding_), atol=1e-6)
    assert noncanonical.nnz == len(weights)


@each_objective
@pytest.mark.parametrize(
    ("sizes", "clusters", "expected"),
    [
        ((30, 200, 12), 3, (0, 1, 2)),
        ((30, 200, 12, 40), 3, (0, 1, 1, 2)),
        ((1, 20, 1, 30, 2), 2, (0, 1, 0, 0, 0)),
        ((200, 4), 2, (0, 1)),
        ((90, 1, 60), 3, (0, 1, 2)),
        ((2, 2, 2), 3, (0, 1, 2)),
        ((1, 1, 1), 5, (0, 1, 2)),
        ((5, 9), 1, (0, 0)),
    ],
)
def test_components_are_not_split(objective, sizes, clusters, expected):
    result = fit_graph(make_cliques(*sizes), clusters, objective=objective)
    np.testing.assert_array_equal(result.labels_, np.repeat(expected, sizes))
    assert result.n_clusters_ == max(expected) + 1


@each_objective
def test_surplus_clusters_go_to_the_weakest_cuts_and_not_to_small_components(objective):
    graph, truth = make_planted_graph(450, 3)
    whole = block_diag(make_planted_graph(600, 1)[0], graph, make_cliques(1, 3, 1, 2))
    result = fit_graph(sparse.csr_array(whole), 4, objective=objective)
    assert ari(np.r_[[3] * 600, truth, [3] * 7], result.labels_) == 1
    assert not result.embedding_[-7:].any()


@each_objective
@pytest.mark.parametrize("nodes", [90, 600])
@pytest.mark.parametrize("weight", [1e-6, 1e-14, 1e-40, 1e-300])
def test_very_weak_edges_and_very_low_degrees(objective, nodes, weight):
    graph, truth = make_planted_graph(nodes, 3)
    graph[truth[:, None] != truth] *= weight
    graph[:9] *= weight
    graph[9:, :9] *= weight
    assert ari(truth, fit_graph(graph, 3, objective=objective).labels_) == 1


def test_dcut_ignores_the_far_pair_that_ncut_isolates():
    points, truth = make_moons(400, noise=0.05, random_state=0)
    graph = rbf_kernel(np.vstack([points, [[3.5, 1], [3.6, 1]]]), gamma=30)
    assert sorted(np.bincount(fit_graph(graph).labels_)) == [2, 400]
    assert ari(truth, fit_graph(graph, objective="dcut").labels_[:-2]) == 1


@pytest.mark.parametrize("clusters", [2, 7])
@pytest.mark.parametrize("hubs", [1, 100, 300])
def test_stars_and_cliques_have_repeated_eigenvalues(clusters, hubs):
    graph = np.zeros((300, 300))
    graph[:hubs] = graph[:, :hubs] = 1
    result = fit_graph(graph, clusters)
    assert result.n_clusters_ == clusters
    np.testing.assert_allclose(
        result.eigenvalues_, solve_graph_cut(graph, clusters, None)[0], atol=1e-6
    )


@each_objective
@settings(max_examples=60)
@given(
    graph=arrays(
        np.float64,
        st.sampled_from([(size, size) for size in (1, 2, 5, 12, 130)]),
        elements=st.floats(0, allow_infinity=False),
    ),
    clusters=st.integers(1, 8),
)
def test_any_graph_gets_labels_without_gaps(objective, graph, clusters):
    result = fit_graph(graph, clusters, objective=objective, threads=1)
    assert list(dict.fromkeys(result.labels_)) == list(range(result.n_clusters_))
    assert result.n_clusters_ <= clusters
    assert np.isfinite(result.embedding_).all()


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (np.ones((3, 4)), {}, r"must be square, got shape \(3, 4\)"),
        ([[0, 1], [-2, 0]], {}, "non-negative, got -2 in row 1, column 0"),
        ([[0, np.nan], [1, 0]], {}, "finite.*got nan in row 0, column 1"),
        ([[np.inf, 1], [1, 0]], {}, "finite.*got inf in row 0, column 0"),
        (np.eye(3), {"n_landmarks": 3}, "no number of landmarks"),
        (np.eye(3), {"sigma": 2}, "sigma needs affinity 'gaussian', got 'precomputed'"),
    ],
)
def test_bad_graphs_are_named(store, graph, options, message):
    with pytest.raises(ValueError, match=message):
        fit_graph(store(graph), **options)


# This check passes points as the graph, so it fails for SpectralClustering too.
@parametrize_with_checks(
    [SpectralCut(affinity="precomputed")],
    expected_failed_checks=lambda _: {"check_clustering": "passes a matrix that is not square"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_it_is_a_scikit_learn_estimator():
    points, truth = make_moons(500, noise=0.05, random_state=0)
    estimator = SpectralCut(affinity="precomputed")
    assert get_tags(estimator).input_tags.pairwise
    assert get_tags(estimator).input_tags.sparse
    pipeline = make_pipeline(KNeighborsTransformer(mode="connectivity", n_neighbors=10), estimator)
    assert ari(truth, clone(pipeline).fit_predict(points)) == 1
    assert pipeline.fit_transform(points).shape == (500, 2)
    copy = pickle.loads(pickle.dumps(estimator))
    assert ari(truth, copy.labels_) == 1
    assert not hasattr(copy, "predict")
    assert not hasattr(copy, "transform")
    copy.set_params(affinity="neighbors").fit(points)
    assert not hasattr(copy, "embedding_")
    assert ari(truth, copy.predict(points)) == 1
