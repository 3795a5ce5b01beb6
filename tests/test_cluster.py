import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from reference.cluster import solve_gaussian_cut, solve_neighbor_cut
from spectralcut import SpectralCut

each_graph = pytest.mark.parametrize(
    "graph",
    [{"affinity": a, "objective": o} for a in ("neighbors", "gaussian") for o in ("ncut", "dcut")],
    ids=lambda graph: "-".join(graph.values()),
)


def sample_moons(count):
    return make_moons(count, noise=0.05, random_state=0)


def sample_circles(count):
    return make_circles(count, noise=0.05, factor=0.4, random_state=0)


def are_embeddings_close(embedding, expected, tolerance):
    """Eigenvectors have no fixed sign."""
    signs = np.sign(np.sum(embedding * expected, axis=0))
    return np.abs(embedding * signs - expected).max() < tolerance


@parametrize_with_checks(
    [SpectralCut(), SpectralCut(affinity="gaussian", objective="dcut"), SpectralCut(affinity="rbf")]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("mu", [None, 0.01, 1.0])
def test_the_gaussian_cut_is_the_papers(cpu_level, mu):
    points, _ = make_blobs(150, 3, centers=3, cluster_std=2, random_state=1)
    cut = SpectralCut(
        3, affinity="gaussian", objective="dcut" if mu else "ncut", sigma=4, regularization=mu
    )
    values, embedding = solve_gaussian_cut(points, 3, 4, mu)
    assert are_embeddings_close(cut.fit_transform(points), embedding, 1e-4)
    np.testing.assert_allclose(cut.eigenvalues_, values, atol=1e-6)


@pytest.mark.parametrize("mu", [None, 0.01])
def test_landmarks_approximate_the_gaussian_cut(mu):
    points, _ = make_blobs(900, centers=[[0, 0], [6, 0], [1, 8]], cluster_std=1.5, random_state=1)
    objective = "dcut" if mu else "ncut"
    cut = SpectralCut(
        3, affinity="gaussian", objective=objective, sigma=3, regularization=mu, n_landmarks=150
    )
    values, embedding = solve_gaussian_cut(points, 3, 3, mu)
    assert are_embeddings_close(cut.fit_transform(points), embedding, 0.02)
    np.testing.assert_allclose(cut.eigenvalues_, values, atol=0.005)


@pytest.mark.parametrize("mu", [None, 0.01])
def test_the_neighbor_graph_is_the_documented_one(cpu_level, mu):
    points = np.random.default_rng(0).random((201, 2)) * [3, 1]
    cut = SpectralCut(3, n_neighbors=30, objective="dcut" if mu else "ncut", regularization=mu)
    values, embedding = solve_neighbor_cut(points, 3, 30, mu)
    assert are_embeddings_close(cut.fit_transform(points), embedding, 1e-3)
    np.testing.assert_allclose(1 - cut.eigenvalues_, 1 - values, rtol=1e-3, atol=1e-9)


@each_graph
@pytest.mark.parametrize("count", [300, 1500, 20_000])
@pytest.mark.parametrize("shape", [sample_moons, sample_circles])
def test_moons_and_rings_are_separated(graph, shape, count):
    points, truth = shape(count)
    assert ari(truth, SpectralCut(**graph).fit_predict(points)) > 0.999


@pytest.mark.parametrize("count", [20, 200, 2000, 200_000])
def test_blobs_of_unequal_size_and_density(count):
    sizes = [count * 6 // 10, count // 4, count * 3 // 20]
    centers = [[0, 0], [15, 0], [0, 12]]
    points, truth = make_blobs(sizes, centers=centers, cluster_std=[1.5, 0.7, 0.2], random_state=0)
    assert ari(truth, SpectralCut(3).fit_predict(points)) > 0.999


@pytest.mark.parametrize("count", [3000, 30_000])
def test_five_close_rings(count):
    rng = np.random.default_rng(0)
    truth = np.arange(count) % 5
    points = (truth + 1) * np.exp(2j * np.pi * rng.random(count))
    points = np.c_[points.real, points.imag] + rng.normal(0, 0.1, (count, 2))
    assert ari(truth, SpectralCut(5).fit_predict(points)) > 0.999


@pytest.mark.parametrize("count", [400, 1000, 10_000])
def test_a_small_far_group_and_scattered_noise_do_not_displace_the_sample_moons(count):
    rng = np.random.default_rng(0)
    points, truth = sample_moons(count)
    group = rng.normal(30, 0.5, (count // 100, 2))
    noise = rng.uniform(-3, 4, (count // 50, 2))
    assert ari(truth, SpectralCut().fit_predict(np.vstack([points, group, noise]))[:count]) > 0.99


@pytest.mark.parametrize("gamma", [None, 0.2])
def test_rbf_is_scikit_learns_kernel(gamma):
    points, _ = make_blobs(150, centers=[[0, 0], [3, 0], [0, 4]], cluster_std=0.7, random_state=0)
    reference = SpectralClustering(3, random_state=0, **({"gamma": gamma} if gamma else {})).fit(
        points
    )
    cut = SpectralCut(3, affinity="rbf", gamma=gamma).fit(points)
    affinity = reference.affinity_matrix_ - np.eye(len(points))
    walk = affinity / affinity.sum(axis=0)
    values = np.sort(np.linalg.eigvals(walk).real)[:-4:-1]
    np.testing.assert_allclose(cut.eigenvalues_, values, atol=1e-6)
    assert ari(reference.labels_, cut.labels_) > 0.97


@pytest.mark.parametrize(("count", "dims"), [(200, 5), (200, 12), (700, 10)])
def test_rbf_scores_as_scikit_learn_where_neighbors_have_low_affinities(count, dims):
    points, truth = make_blobs(count, dims, centers=3, cluster_std=3, random_state=0)
    points = StandardScaler().fit_transform(points)
    expected = ari(truth, SpectralClustering(3, random_state=0).fit_predict(points))
    assert ari(truth, SpectralCut(3, affinity="rbf").fit_predict(points)) > expected - 0.05


def test_gamma_and_n_neighbors_are_ignored_by_other_affinities():
    points, truth = sample_moons(300)
    assert (
        ari(truth, SpectralCut(affinity="gaussian", gamma=9, n_neighbors=3).fit_predict(points))
        == 1
    )


def test_a_failed_fit_leaves_the_estimator_unfitted():
    cut = SpectralCut()
    with pytest.raises(ValueError, match="finite"):
        cut.fit(np.full((9, 2), np.nan))
    with pytest.raises(NotFittedError):
        cut.predict([[0, 0]])


def test_nearest_neighbors_is_another_spelling():
    points, _ = sample_moons(300)
    result, reference = (
        SpectralCut(affinity=name, n_neighbors=10).fit_transform(points)
        for name in ("neighbors", "nearest_neighbors")
    )
    np.testing.assert_array_equal(result, reference)


def test_digits():
    points, truth = load_digits(return_X_y=True)
    assert ari(truth, SpectralCut(10).fit_predict(points)) > 0.72


@pytest.mark.parametrize("count", [300, 3000])
@pytest.mark.parametrize("distance", [100, 1e30, 1e300])
def test_a_far_outlier_gets_no_cluster(count, distance):
    points, _ = make_blobs(count, centers=[[0, 0], [5, 0]], random_state=0)
    cut = SpectralCut().fit(np.vstack([points, [distance, distance]]))
    assert np.bincount(cut.labels_).min() > 0.45 * count
    assert np.isfinite(cut.transform([[distance, -distance]])).all()


@pytest.mark.parametrize("affinity", ["neighbors", "gaussian"])
@pytest.mark.parametrize(("count", "rare"), [(300, 6), (5000, 8), (40_000, 12), (150_000, 25)])
@pytest.mark.parametrize(("dims", "spread"), [(2, 0), (2, 0.01), (2, 1), (12, 1)])
def test_a_far_rare_cluster_is_found(affinity, count, rare, dims, spread):
    rng = np.random.default_rng(rare)
    truth = rng.permutation(np.arange(count) < rare)
    points = rng.normal(size=(count, dims))
    points[truth] = 40 + spread * points[truth]
    assert ari(truth, SpectralCut(affinity=affinity).fit_predict(points)) == 1


def test_a_rare_cluster_gets_only_a_surplus_label():
    points, truth = make_blobs(60_000, centers=[[0, 0], [5, 0]], random_state=0)
    points[:9], truth[:9] = points[:9] / 4 - 30, 2
    labels = SpectralCut(3).fit_predict(points)
    assert ari(truth == 2, labels == labels[0]) == 1
    assert ari(truth, labels) > 0.95
    points, truth = sample_moons(60_000)
    points[:9] += 30
    assert ari(truth[9:], SpectralCut().fit_predict(points)[9:]) > 0.999


@pytest.mark.parametrize("count", [300, 3000])
@pytest.mark.parametrize("copies", [1000, 400_000])
def test_duplicate_points_do_not_change_the_labels(count, copies):
    points, _ = sample_circles(count)
    repeated = np.vstack([points, np.repeat(points[[3, 7]], copies // 2, axis=0)])
    labels = SpectralCut().fit_predict(repeated)
    np.testing.assert_array_equal(labels[:count], SpectralCut().fit_predict(points))


def test_dcut_ignores_the_outliers_that_the_gaussian_ncut_isolates():
    points, truth = sample_moons(400)
    points = np.vstack([points, [[9, 9], [-9, 9]]])
    cut = SpectralCut(affinity="gaussian", objective="dcut")
    assert ari(truth, cut.fit_predict(points)[:-2]) == 1


def test_the_closest_components_share_a_cluster():
    centers = [[0, 0], [30, 0], [200, 0], [230, 0], [0, 200]]
    points, component = make_blobs(2000, centers=centers, random_state=0)
    assert ari(component // 2, SpectralCut(3).fit_predict(points)) == 1


@each_graph
@pytest.mark.parametrize("distinct", [1, 2, 3, 5])
def test_few_distinct_points_give_the_real_count(graph, distinct):
    truth = np.arange(600) % distinct
    cut = SpectralCut(5, **graph).fit(np.c_[truth**2, truth] * 0.1)
    assert cut.n_clusters_ == distinct == cut.labels_.max() + 1
    assert ari(truth, cut.labels_) == 1


def test_a_rare_point_among_identical_ones_is_found():
    points = np.zeros((100_000, 1))
    points[54_321] = 1
    assert sorted(np.bincount(SpectralCut().fit_predict(points))) == [1, 99_999]


@each_graph
def test_threads_layout_and_units_do_not_matter(graph):
    points = np.round(make_blobs(9000, 3, centers=4, random_state=0)[0] * 64)
    expected = SpectralCut(4, threads=1, **graph).fit_predict(points)
    variants = [np.asfortranarray(points), points[::-1].copy()[::-1], points.astype(">f8")]
    variants += [points.astype(np.float32), points.astype(np.int16), points + 2.0**40]
    for variant in [*variants, points * 2.0**-300, points * 2.0**300]:
        np.testing.assert_array_equal(
            SpectralCut(4, threads=3, **graph).fit_predict(variant), expected
        )


@each_graph
def test_a_pickled_fit_labels_new_points(graph):
    points, truth = sample_moons(4000)
    cut = pickle.loads(pickle.dumps(SpectralCut(**graph).fit(points[:1000])))
    assert ari(truth, cut.predict(points)) == 1


def test_it_works_in_a_pipeline():
    points, truth = sample_moons(500)
    pipeline = make_pipeline(StandardScaler(), SpectralCut(random_state=np.random.RandomState(1)))
    assert ari(truth, pipeline.fit_predict(points * [1, 1000])) == 1
    assert list(pipeline.get_feature_names_out()) == ["spectralcut0", "spectralcut1"]


@pytest.mark.parametrize("graph", [*each_graph.args[1], {"affinity": "rbf"}], ids=str)
@settings(max_examples=60)
@given(
    points=arrays(
        np.float64,
        st.tuples(st.integers(1, 70), st.integers(1, 4)),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    ),
    clusters=st.integers(1, 8),
    landmarks=st.none() | st.integers(8, 40),
)
def test_any_finite_points_get_labels_without_gaps(graph, points, clusters, landmarks):
    cut = SpectralCut(clusters, n_landmarks=landmarks, threads=1, **graph).fit(points)
    assert list(np.unique(cut.labels_)) == list(range(cut.n_clusters_))
    assert cut.n_clusters_ <= clusters
    np.testing.assert_array_equal(cut.predict(points), cut.labels_)
    assert np.isfinite(cut.transform(points)).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_clusters": 0}, ValueError, "clusters must be between 1 and 256, got 0"),
        ({"n_clusters": 2.0}, TypeError, "n_clusters must be an integer"),
        ({"affinity": "cosine"}, ValueError, "nearest_neighbors, precomputed; got 'cosine'"),
        ({"gamma": 0, "affinity": "rbf"}, ValueError, "gamma must be positive"),
        ({"objective": "cut"}, ValueError, "ncut, dcut; got 'cut'"),
        ({"n_landmarks": 5000}, ValueError, "landmarks must be between 2 and 4096"),
        ({"n_neighbors": 1}, ValueError, "neighbors must be between 2 and 256"),
        ({"sigma": 1.0}, ValueError, "sigma needs affinity 'gaussian'"),
        ({"sigma": np.nan, "affinity": "gaussian"}, ValueError, "sigma must be positive"),
        ({"regularization": 0.1}, ValueError, "regularization needs objective 'dcut'"),
        ({"regularization": 0, "objective": "dcut"}, ValueError, "regularization must be between"),
        ({"threads": -1}, ValueError, "threads must be between"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        SpectralCut(**options).fit(sample_moons(50)[0])


def test_nan_outside_the_sample_is_refused():
    points = sample_moons(50_000)[0]
    points[43_210, 1] = np.nan
    with pytest.raises(ValueError, match="got nan in point 43210"):
        SpectralCut().fit(points)


def test_scikit_learn_is_needed_only_on_use():
    script = (
        "import sys; sys.modules['sklearn'] = None; import spectralcut as sc;"
        "from spectralcut import *; import inspect; inspect.getmembers(sc);"
        "print(sc.threshold([[1, 9]]).n_classes); sc.SpectralCut"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "2\n"
    assert "SpectralCut needs scikit-learn" in run.stderr
