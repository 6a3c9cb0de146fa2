"""A perceptron with one hidden layer, trained by Adam (Kingma and Ba 2015) on noisy inputs."""

import numpy as np

from compfeat_core.runtime.job import Job

HIDDEN = 192
BATCH = 128
RATE, DECAY = 0.006, 0.1
NOISE = 0.25

Layers = tuple[np.ndarray, ...]


def initial_layers(inputs: int, classes: int, random: np.random.Generator) -> Layers:
    """The weights and biases of an untrained perceptron."""
    shapes = (inputs, HIDDEN), (HIDDEN, classes)
    weights = [random.normal(0, 0.5 / np.sqrt(shape[0]), shape) for shape in shapes]
    return tuple(each.astype(np.float32) for own in weights for each in (own, np.zeros(own.shape[1])))


def log_probabilities(layers: Layers, features: np.ndarray) -> np.ndarray:
    """(n, classes) for `features` (n, d)."""
    scores = np.maximum(features @ layers[0] + layers[1], 0) @ layers[2] + layers[3]
    scores -= scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def train(
    layers: Layers,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    steps: int,
    random: np.random.Generator,
    job: Job,
) -> Layers:
    """The layers after `steps` batches of `features` (n, d) and their `labels` (n,), drawn by `weights` (n,)."""
    layers = tuple(each.copy() for each in layers)
    means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
    noise = NOISE * random.standard_normal((8 * BATCH, features.shape[1]), np.float32)
    for step, batch in enumerate(random.choice(len(labels), (steps, BATCH), p=weights / weights.sum()), 1):
        job.check()
        inputs = features[batch] + noise[random.integers(7 * BATCH) :][:BATCH]
        hidden = np.maximum(inputs @ layers[0] + layers[1], 0)
        errors = hidden @ layers[2] + layers[3]
        errors = np.exp((errors - errors.max(axis=1, keepdims=True)).clip(-30))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(BATCH), labels[batch]] -= 1
        back = (errors @ layers[2].T) * (hidden > 0)
        rate = RATE * min(step / 10, 1) * min(1, 2 * (1 - step / (steps + 1))) * (1 - 0.99**step) ** 0.5
        gradients = inputs.T @ back, back.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            gradient += 1e-12  # subnormal numbers are slow
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * (DECAY * layer + mean / (np.sqrt(square) + 1e-3))
    return layers
