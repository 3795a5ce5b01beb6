"""How objects are scored."""

import numpy as np


def compute_matched_f1(found, truth):
    """F1 of the objects. Two match if they share more than half of their union."""
    pairs, shared = np.unique(found.astype(np.int64) << 32 | truth, return_counts=True)
    ours, theirs = pairs >> 32, pairs & 0xFFFFFFFF
    sizes, true_sizes = np.bincount(found.ravel()), np.bincount(truth.ravel())
    union = sizes[ours] + true_sizes[theirs] - shared
    matches = np.sum((ours > 0) & (theirs > 0) & (2 * shared > union))
    return 2 * matches / (np.count_nonzero(sizes[1:]) + np.count_nonzero(true_sizes[1:]))
