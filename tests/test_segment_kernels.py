"""Kernel blocks, Nyström's method and the solvers, against the papers' formulas."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.cluster import KMeans

import spectralcut as sc
from reference import kernels as reference
from scenes import compute_agreement
from spectralcut import spectral

IMAGE = data.camera()[::24, ::20]
POINTS = reference.make_pixel_points(IMAGE)
PARTITION = np.digitize(IMAGE, [80, 170])
CLASSES = PARTITION.ravel()
LANDMARKS = np.arange(3, len(POINTS), 5)
AS_PUBLISHED = {
    "refine": False,
    "width": 1,
    "position_weight": 1,
    "variance_floor": 0,
    "eigenvectors": 3,
    "unit_rows": False,
}


def compute_max_angle(vectors, others):
    return linalg.subspace_angles(vectors, others).max()


def test_class_covariances():
    expected = [np.cov(POINTS[c == CLASSES].T) for c in range(3)]
    np.testing.assert_allclose(spectral.class_covariances(POINTS, CLASSES), expected, rtol=1e-9)


def test_wmd_entries(cpu_level):
    expected = reference.compute_wmd_kernel(POINTS, CLASSES)[LANDMARKS]
    np.testing.assert_allclose(spectral.wmd_kernel(POINTS, CLASSES, LANDMARKS), expected, atol=2e-5)


def test_wmd_inner_product_entries(cpu_level):
    expected = reference.compute_inner_product_kernel(POINTS, CLASSES)[LANDMARKS]
    actual = spectral.wmd_kernel(POINTS, CLASSES, LANDMARKS, inner_product=True)
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


def test_one_class_gives_the_mahalanobis_kernel():
    expected = np.exp(
        -(cdist(POINTS, POINTS, "mahalanobis", VI=linalg.inv(np.cov(POINTS.T))) ** 2) / 2
    )
    np.testing.assert_allclose(spectral.wmd_kernel(POINTS, 0 * CLASSES), expected, atol=2e-5)


def test_a_singular_covariance_takes_the_pseudo_inverse():
    flat = np.column_stack([POINTS[:, :2], 50 * CLASSES])
    expected = reference.compute_wmd_kernel(flat, CLASSES)
    np.testing.assert_allclose(spectral.wmd_kernel(flat, CLASSES), expected, atol=2e-5)


def test_chi2_entries(cpu_level):
    histograms = np.random.default_rng(0).poisson(0.8, (300, 7)).astype(float)
    actual = spectral.chi2_kernel(histograms, alpha=1.5)
    np.testing.assert_allclose(actual, reference.compute_chi2_kernel(histograms, 1.5), atol=1e-5)


def test_chi2_refuses_negative_features():
    with pytest.raises(ValueError, match="no negative entry"):
        spectral.chi2_kernel([[0.5, 0.5], [1.1, -0.1]], alpha=1)


def test_squared_entries(cpu_level):
    expected = 1 - cdist(POINTS[LANDMARKS], POINTS, "sqeuclidean") / 7e4
    np.testing.assert_allclose(
        spectral.squared_kernel(POINTS, LANDMARKS, alpha=7e4), expected, atol=1e-6
    )


@pytest.mark.parametrize("mu", [0, 20])
def test_one_shot_nystrom_approximates_the_dense_eigenvectors(cpu_level, mu):
    affinity = reference.compute_wmd_kernel(POINTS, 0 * CLASSES)
    values, vectors = reference.compute_cut_eigenpairs(affinity, 4, mu)
    actual = spectral.nystrom(affinity[LANDMARKS], LANDMARKS, 4, regularization=mu)
    assert actual.one_shot
    np.testing.assert_allclose(actual.values, values, atol=2e-3)
    assert compute_max_angle(actual.vectors, vectors) < 0.03
    masses = affinity.sum(axis=1) + mu
    np.testing.assert_allclose(actual.vectors.T * masses @ actual.vectors, np.eye(4), atol=0.01)


def test_two_step_nystrom_is_exact_on_an_indefinite_kernel_of_low_rank(cpu_level):
    affinity = 1 - cdist(POINTS * [6, 4, 1], POINTS * [6, 4, 1], "sqeuclidean") / 1e5
    values, vectors = reference.compute_cut_eigenpairs(affinity, 4)
    actual = spectral.nystrom(affinity[LANDMARKS], LANDMARKS, 4)
    assert not actual.one_shot
    np.testing.assert_allclose(actual.values, values, atol=1e-5)
    np.testing.assert_allclose(np.abs(actual.vectors), np.abs(vectors), atol=1e-5)


def test_nystrom_survives_negative_estimated_degrees():
    block = np.array([[1.0, 0.9, 0.0, 0.0, 0.9, 0.9, 0.9], [0.9, 1.0, 0.9, 0.0, 0.0, 0.0, 0.0]])
    degrees = block.T @ linalg.solve(block[:, :2], block.sum(axis=1))
    assert degrees.min() < 0
    assert np.isfinite(spectral.nystrom(block, [0, 1], 2).vectors).all()


@pytest.mark.parametrize("objective", ["ncut", "dcut"])
def test_the_exact_solver_gives_the_papers_eigenvectors(objective):
    mu = 0.01 * IMAGE.size if objective == "dcut" else 0
    values, vectors = reference.compute_cut_eigenpairs(
        reference.compute_wmd_kernel(POINTS, CLASSES), 3, mu, min_degree=4
    )
    options = {"partition": PARTITION, "solver": "exact", "objective": objective, **AS_PUBLISHED}
    result = sc.segment(IMAGE, 3, **options)
    np.testing.assert_allclose(result.model.eigenvalues[:3], values, atol=1e-3)
    assert compute_max_angle(result.embedding.reshape(-1, 3), vectors) < 0.01
    clusters = KMeans(3, n_init=10, random_state=0).fit_predict(vectors)
    assert compute_agreement(result.labels, clusters) > 0.99


def test_the_published_procedure_with_every_pixel_a_landmark_is_exact():
    options = {"partition": PARTITION, **AS_PUBLISHED}
    exact = sc.segment(IMAGE, 3, solver="exact", **options)
    sampled = sc.segment(IMAGE, 3, sampling="random", landmarks=IMAGE.size, **options)
    np.testing.assert_allclose(
        sampled.model.eigenvalues[:3], exact.model.eigenvalues[:3], atol=1e-3
    )
    assert compute_agreement(sampled.labels, exact.labels) > 0.99


def test_recursive_ncut_makes_the_cuts_of_shi_and_malik():
    affinity = reference.compute_wmd_kernel(POINTS, CLASSES)
    is_upper = reference.solve_two_way_ncut(affinity)
    result = sc.segment(IMAGE, 3, solver="recursive", partition=PARTITION, **AS_PUBLISHED)
    assert compute_agreement(result.recluster(2).labels, is_upper) > 0.995
    candidates = []
    for subset in (is_upper, ~is_upper):
        labels = np.zeros(IMAGE.size, int)
        labels[subset] = 1 + reference.solve_two_way_ncut(affinity[np.ix_(subset, subset)])
        candidates.append(compute_agreement(result.labels, labels))
    assert max(candidates) > 0.995


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: spectral.wmd_kernel(POINTS, CLASSES[1:]), ValueError, "an entry for each"),
        (lambda: spectral.wmd_kernel(POINTS, CLASSES + 14), ValueError, "classes must be between"),
        (lambda: spectral.wmd_kernel(POINTS, CLASSES, [-1]), ValueError, "landmarks"),
        (lambda: spectral.wmd_kernel(POINTS, CLASSES, [0.5]), TypeError, "landmarks"),
        (lambda: spectral.wmd_kernel(POINTS * np.nan, CLASSES), ValueError, "points"),
        (lambda: spectral.squared_kernel([1, 2], alpha=1), ValueError, "matrix"),
        (lambda: spectral.squared_kernel(POINTS, alpha=0), ValueError, "alpha"),
        (lambda: spectral.nystrom(np.eye(3), [0, 1], 1), ValueError, "a row for each"),
        (lambda: spectral.nystrom(np.eye(3), [0, 1, 2], 4), ValueError, "count"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
