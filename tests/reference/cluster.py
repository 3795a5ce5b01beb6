"""Dense transcriptions of the two point graphs, with every point a landmark."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist


def normalize_rows(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def solve_gaussian_cut(points, count, sigma, mu):
    """The Dcut paper's S ξ = λ (D − S + μI) ξ as ν = λ/(1 + λ); Ncut where `mu` is None."""
    affinity = np.exp(-cdist(points, points, "sqeuclidean") / (2 * sigma**2))
    degrees = affinity.sum(axis=1)
    if mu is None:
        values, vectors = eigh(affinity, np.diag(degrees))
    else:
        mass = degrees + mu * degrees.mean()
        lambdas, vectors = eigh(affinity, np.diag(mass) - affinity)
        values = lambdas / (1 + lambdas)
        vectors /= np.sqrt(mass @ vectors**2)
    return values[::-1][:count], normalize_rows(vectors[:, ::-1][:, :count])


def solve_neighbor_cut(points, count, neighbors, mu):
    """The graph of docs/cluster.md."""
    distances = cdist(points, points, "sqeuclidean")
    nearest = np.argsort(distances, axis=1)[:, :neighbors]
    ranked = np.take_along_axis(distances, nearest, axis=1)
    u = 1.5 * neighbors * ranked / ranked[:, -1:]
    start = np.maximum(0, u[:, 1:2] - np.median(u[:, 1]) - 3)
    weights = (1 + np.maximum(0, u - start) / 8) ** -8
    weights /= weights.sum(axis=1, keepdims=True)
    point_weights, products = np.zeros((2, *distances.shape))
    np.put_along_axis(point_weights, nearest, weights, axis=1)
    for landmarks, row in zip(nearest, weights, strict=True):
        edge_weights = np.outer(row, row)
        edge_weights[1:, 1:] *= edge_weights[1:, 1:] >= 1e-3
        products[np.ix_(landmarks, landmarks)] += edge_weights
    masses = point_weights.sum(axis=0)
    affinity = products * np.outer(masses, masses)
    degrees = affinity.sum(axis=1)
    values, vectors = eigh(affinity, np.diag(degrees + (mu or 0) * degrees.mean()))
    return values[::-1][:count], normalize_rows(point_weights @ vectors[:, ::-1][:, :count])


def solve_graph_cut(graph, count, mu):
    """The leading solutions of S x = ν (D + μI) x for a dense graph, symmetrized, without loops."""
    affinity = (graph + graph.T) / 2
    np.fill_diagonal(affinity, 0)
    degrees = affinity.sum(axis=1)
    masses = np.diag(degrees + (mu or 0) * degrees.mean())
    values, vectors = eigh(affinity, masses, subset_by_index=[len(graph) - count, len(graph) - 1])
    return values[::-1], normalize_rows(vectors[:, ::-1])
