"""Gray pictures, and first layers made of them under any of the invariances."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import compfeat_core as compfeat
from compfeat_core.compositions.layer import PatchLayer

EVERY = ("turn", "mirror", "polarity")


def scene(shape, seed=0, stretch=(2, 4)):
    """uint8, with ties and with flat white, as photographs have."""
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), stretch)
    return np.clip(100 + 40 * seed % 70 + 70 * field / field.std(), 0, 255).astype(np.uint8) // 3 * 3


def saved(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        Image.fromarray(np.ascontiguousarray(image)).save(folder / f"{number:03}.png")
    return str(folder)


def learned(folder, **settings):
    return compfeat.learn(folder, **{"patches": "thesis", "levels": 3} | settings)


def layer_of(run):
    return PatchLayer(run.corpus, run.mixture)


def copies(image):
    """All sixteen poses."""
    return [np.rot90(each, turns) for tones in (image, 255 - image) for each in (tones, tones.T) for turns in range(4)]


def window_activations(run, image, view):
    """(states + 1, rows, columns) float64 at every pixel, worked out in the plainest way."""
    pixels, slack = run.corpus.pixels(image, view), run.mixture.slack
    if min(pixels.shape) < 3:
        return np.zeros((len(run.mixture.p) + 1, 0, 0))
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (3, 3))
    posteriors = run.mixture.posterior[windows.reshape(*windows.shape[:2], 9) @ 2 ** np.arange(8, -1, -1)]
    padded = np.pad(np.moveaxis(posteriors, 2, 0), ((0, 0), (slack, slack), (slack, slack)))
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * slack + 1,) * 2, axis=(1, 2)).max(axis=(3, 4))


def family_by_pictures(run, cells):
    """The distinct poses under all three symmetries, found by turning the composition's picture."""
    pictures = run.mixture.format.pictures(run.mixture.representatives)
    drawn = np.full(3 * (np.max(cells, axis=0)[:2] + 1), np.nan)
    for row, column, state in cells:
        drawn[3 * row : 3 * row + 3, 3 * column : 3 * column + 3] = 255 * pictures[state]
    found = set()
    for posed in copies(drawn):
        blocks = posed.reshape(len(posed) // 3, 3, -1, 3).swapaxes(1, 2)
        found.add(tuple(map(tuple, np.argwhere((blocks[:, :, None] == 255 * pictures).all(axis=(3, 4))).tolist())))
    return found
