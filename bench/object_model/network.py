"""A perceptron with two hidden layers, fitted by Adam on the weighted cross-entropy."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

BATCH_SIZE = 512
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.02
#: Noise on the standardized features, so that the fit leans on no small difference between domains.
INPUT_NOISE = 0.1


@dataclass
class Network:
    sizes: tuple[int, int, int]  #: the inputs, and the two hidden layers
    parameters: np.ndarray  #: for each unit of each layer, its bias and then its weights

    def round_parameters(self, digit_count: int) -> Network:
        rounded = [float(f"{p:.{digit_count}g}") if abs(p) > 1e-6 else 0 for p in self.parameters]
        return Network(self.sizes, np.array(rounded, np.float32))


def fit_network(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    widths: tuple[int, int],
    step_count: int,
    seed: int,
) -> Network:
    """Fit `targets`, from 0 to 1. Rows are drawn in proportion to their `weights`."""
    rng = np.random.default_rng(seed)
    mean, deviation = features[::7].mean(0), features[::7].std(0) + 1e-3
    sizes = (features.shape[1], *widths, 1)
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    values, gradient, momentum, variance = np.zeros((4, ends[-1]), np.float32)

    def view_layers(vector: np.ndarray) -> list[np.ndarray]:
        return [v.reshape(s) for v, s in zip(np.split(vector, ends[:-1]), shapes, strict=True)]

    layers, gradients = view_layers(values), view_layers(gradient)
    for layer in layers:
        layer[1:] = rng.normal(0, (2 / len(layer)) ** 0.5, layer[1:].shape)
    order = np.repeat(
        np.arange(len(weights), dtype=np.int32),
        rng.multinomial(step_count * BATCH_SIZE, weights / weights.sum(dtype=float)),
    )
    noise = INPUT_NOISE * rng.standard_normal((50 * BATCH_SIZE, sizes[0]), np.float32)
    for step, rows in enumerate(rng.permutation(order).reshape(step_count, BATCH_SIZE), 1):
        start = rng.integers(len(noise) - BATCH_SIZE)
        activations = [(features[rows] - mean) / deviation + noise[start : start + BATCH_SIZE]]
        for layer in layers[:-1]:
            activations.append(np.maximum(activations[-1] @ layer[1:] + layer[0], 0))
        logits = activations[-1] @ layers[-1][1:] + layers[-1][0]
        error = (0.5 + 0.5 * np.tanh(logits / 2) - targets[rows, None]) / BATCH_SIZE
        for index in reversed(range(len(layers))):
            gradients[index][0] = error.sum(0)
            gradients[index][1:] = activations[index].T @ error
            if index:
                error = error @ layers[index][1:].T * (activations[index] > 0)
        momentum += 0.1 * (gradient - momentum)
        variance += max(0.005, 1 / step) * (gradient**2 - variance)
        rate = LEARNING_RATE * min(step / 100, 1 - step / step_count)
        values -= rate * (momentum / (np.sqrt(variance) + 1e-8) + WEIGHT_DECAY * values)

    layers[0][1:] /= deviation[:, None]  # the first layer takes over the standardization
    layers[0][0] -= mean @ layers[0][1:]
    parameters = np.concatenate([layer.T.ravel() for layer in layers])
    return Network(sizes[:3], parameters).round_parameters(4)
