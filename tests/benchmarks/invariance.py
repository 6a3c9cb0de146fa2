"""What each invariance does to the features and to the levels: python -m tests.benchmarks.invariance FOLDER."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, map_coordinates

import compfeat_core as compfeat
from compfeat_core.compositions.equations import log_activation
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import activation_counter, banded_rates, composition_rates

LEARNED, CHANGED = 100, 30
EVERY = ["turn", "mirror", "polarity"]


def activation(layer, image, cells):
    return np.exp(log_activation(np.log(layer.activations(image).clip(1e-30)), cells))


def shaded(gray):
    return gray * np.linspace(1, 0.35, gray.shape[1])


def halved(gray):
    return np.asarray(Image.fromarray(gray).reduce(2))


def warped(gray):
    """Each pixel comes from up to one pixel away, by a field that is smooth over a patch or two."""
    field = gaussian_filter(np.random.default_rng(0).normal(size=(2, *gray.shape)), (0, 3, 3))
    return map_coordinates(
        gray, np.indices(gray.shape) + np.rint(field / field.std()).clip(-1, 1), order=0, mode="nearest"
    )


def shifted(gray):
    return gray[1:, 1:]


TRIALS = [
    ("light falling to 0.35", shaded, {"threshold": "local"}),
    ("light falling to 0.35", shaded, {"cuts": 3}),
    ("light falling to 0.35", shaded, {"threshold": "local", "cuts": 3}),
    ("a shift of one pixel", shifted, {"alignments": "all"}),
    ("half the size", halved, {"scales": 3}),
    ("a right angle", np.rot90, {"symmetry": ["turn"]}),
    ("mirrored", np.fliplr, {"symmetry": ["mirror"]}),
    ("the negative", lambda gray: 255 - gray, {"symmetry": ["polarity"]}),
    ("all three", lambda gray: 255 - gray.T[::-1, ::-1], {"symmetry": EVERY}),
    ("a shift of one pixel", shifted, {"symmetry": EVERY}),
    ("a warp of one pixel", warped, {"slack": 1}),
]


def layer_of(run, paths, change=lambda gray: gray):
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(paths):
            gray = change(np.asarray(Image.open(path).convert("L")))
            Image.fromarray(np.rint(gray).astype(np.uint8)).save(f"{folder}/{number:03}.png")
        return PatchLayer(compfeat.learn(folder, "images", **run.image_settings.as_dict()).corpus, run.mixture)


def rates(run, layer, one_grid):
    kept = [cells for level in run.hierarchy.levels for cells in level.cells[level.kept]]
    if not one_grid:
        return composition_rates(layer, kept, compfeat.Job())
    return [[activation(layer, n, cells).mean() for cells in kept] for n in range(len(layer))]


def moved(run, paths, change, one_grid=False):
    """The mean distance to an image's changed copy, over that between images, in standardized square roots."""
    before, after = (
        np.sqrt(rates(run, each, one_grid)) for each in (layer_of(run, paths), layer_of(run, paths, change))
    )
    return apart(before, after)


def moved_by_an_octave(run, paths):
    """The same, where each octave has its own columns, and the halved copy's are set beside the next."""
    kept = [cells for level in run.hierarchy.levels for cells in level.cells[level.kept]]
    before, after = (
        banded_rates(layer, kept, activation_counter, [[view] for view in layer.corpus.views], 1, compfeat.Job())
        for layer in (layer_of(run, paths), layer_of(run, paths, halved))
    )
    return apart(*(np.sqrt(each).reshape(len(paths), -1) for each in (before[:, 1:], after[:, :-1])))


def apart(before, after):
    before, after = before / before.std(axis=0), after / before.std(axis=0)
    between = np.linalg.norm(before - before[:, None], axis=2)[~np.eye(len(before), dtype=bool)]
    return np.linalg.norm(before - after, axis=1).mean() / between.mean()


def surviving(run, paths, change):
    """Of the detections of the compositions of order 4 that are not plain, the share that stay where they were."""
    level, layers = run.hierarchy.level(4), (layer_of(run, paths), layer_of(run, paths, change))
    before, after = (
        np.concatenate(
            [activation(layer, n, cells).ravel() ** (1 / len(cells)) for n in range(len(layer)) for cells in shapes]
        )
        > 0.5
        for layer in layers
        for shapes in [level.cells[level.kept & ~run.hierarchy.plain(4)]]
    )
    return after[before].mean()


def sizes(run):
    return " ".join(f"{level.kept.sum()}/{level.families}" for level in run.hierarchy.levels[1:])


if __name__ == "__main__":
    files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix in (".png", ".jpg"))
    learned, changed = files[:: max(len(files) // LEARNED, 1)], files[1 :: max(len(files) // CHANGED, 1)]
    plain = compfeat.learn(learned, levels=4)
    print(f"With no option, levels 2 to 4 have kept/suspicious {sizes(plain)}")
    for name, change, settings in TRIALS:
        run = plain.changed(**settings).compute()
        without = moved(plain, changed, change, one_grid="alignments" in settings)
        print(f"{name}, {settings}: {without:.2g} without, {moved(run, changed, change):.2g} with; {sizes(run)}")
        if "scales" in settings:
            print(f"Octave by octave, one further on: {moved_by_an_octave(run, changed):.2g}")
        if "slack" in settings:
            print(
                "Detections that survive: {:.0%} without, {:.0%} with".format(
                    *(surviving(each, changed, change) for each in (plain, run))
                )
            )
