"""Scores of binary masks."""

import numpy as np


def compute_f1(actual, expected):
    return 2 * np.count_nonzero(actual & expected) / (actual.sum() + expected.sum())
