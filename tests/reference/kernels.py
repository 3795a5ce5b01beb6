"""The formulas of Chen and Wang (2008) and of Shi and Malik (2000), implemented directly."""

import numpy as np
from scipy import linalg


def make_pixel_points(image):
    """Each pixel as (x, y, gray)."""
    y, x = np.indices(image.shape)
    return np.column_stack([x.ravel(), y.ravel(), image.ravel()]).astype(float)


def invert_class_covariances(points, classes):
    return [np.linalg.pinv(np.cov(points[classes == c].T)) for c in range(classes.max() + 1)]


def compute_squared_wmd(points, classes):
    """The squared weighted Mahalanobis distance of every pair."""
    sizes = np.bincount(classes)[classes]
    differences = points[:, None] - points
    inverses = np.array(invert_class_covariances(points, classes))[classes]
    weighted = sizes[:, None] * np.einsum("ijd,ide,ije->ij", differences, inverses, differences)
    return (weighted + weighted.T) / np.add.outer(sizes, sizes)


def compute_wmd_kernel(points, classes):
    return np.exp(-compute_squared_wmd(points, classes) / 2)


def compute_inner_product_kernel(points, classes):
    inverses = np.array(invert_class_covariances(points, classes))[classes]
    norms = np.einsum("id,ide,ie->i", points, inverses, points)
    return (np.add.outer(norms, norms) - compute_squared_wmd(points, classes)) / 2


def compute_chi2_kernel(histograms, alpha):
    sums, differences = histograms[:, None] + histograms, histograms[:, None] - histograms
    terms = np.divide(differences**2, sums, out=np.zeros_like(sums), where=sums > 0)
    return np.exp(-terms.sum(axis=2) / 2 / alpha)


def compute_cut_eigenpairs(affinity, count, mu=0.0, min_degree=0.0):
    """The leading solutions of W x = nu (D + mu I) x, largest first."""
    values, vectors = linalg.eigh(affinity, np.diag(affinity.sum(axis=1).clip(min_degree) + mu))
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def solve_two_way_ncut(affinity):
    """Threshold the second eigenvector where Ncut is minimal, and return a boolean per node."""
    entries = compute_cut_eigenpairs(affinity, 2)[1][:, 1]

    def compute_ncut(mask):
        cut = mask @ affinity @ ~mask
        return cut / affinity[mask].sum() + cut / affinity[~mask].sum()

    return min((entries > threshold for threshold in np.sort(entries)[:-1]), key=compute_ncut)
