"""A result in strict JSON, or one clear sentence: never NaN, a warning from NumPy or a traceback."""

import numpy as np
import pytest

from tests.making import blobs, folder_of

STRIPES = np.indices((48, 60))[1] // 3 % 2 * 255
CORPORA = {
    "one image": [blobs(0)],
    "one 3x3 image": [np.eye(3) * 255],
    "two 3x3 images": [np.eye(3) * 255, np.tri(3) * 255],
    "noise": np.random.default_rng(0).integers(0, 256, (3, 48, 60)),
    "stripes": [STRIPES] * 3,
    "blank": [np.zeros((48, 60)), np.full((48, 60), 255)],
}
GRAY = "--gray-patches 500 --gray-patch-size 6 --gray-steps 3 --gray-order 2"
COMMANDS = {
    "run": "run {} --levels 3",
    "ten patches": "run {} --levels 4 --patches thesis --em online",
    "doubling": "run {} --patches thesis --search doubling",
    "ternary": "run {} --levels 2 --gray-levels 3 --min-occurrences 1 --max-patches 3",
    "statistical": "run {} --levels 3 --patches thesis --sparsen statistical",
    "holdout": "run {} --levels 3 --patches thesis --holdout 0.3",
    "vocabulary": "vocabulary {} --vocabulary-rounds 3",
    **{model: f"gray {model} {{}} {GRAY}" for model in ("ica", "compositions")},
}
NO_PATCH, ONE_UNIT, TOO_SMALL = "No patch is more frequent", "at least two source files", "as large as a patch"
REFUSALS = {
    "one image": {"holdout": ONE_UNIT},
    "one 3x3 image": {"run": NO_PATCH, "holdout": ONE_UNIT, "ica": TOO_SMALL, "compositions": TOO_SMALL},
    "two 3x3 images": {"run": NO_PATCH, "ica": TOO_SMALL, "compositions": TOO_SMALL},
    "noise": {"run": NO_PATCH},
    "stripes": {"holdout": ONE_UNIT, "ica": "vary in only 3", "compositions": "vary in only 3"},
    "blank": dict.fromkeys(COMMANDS, "blank: every pixel is the same"),
}
"""The cause that each refusal names. Every other case must give a result."""


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("corpus", CORPORA)
def test_degenerate_corpora(compfeat, tmp_path, corpus, command):
    folder, out = folder_of(tmp_path / "images", CORPORA[corpus]), tmp_path / "out.compfeat"
    ended = compfeat(*(word.format(folder) for word in COMMANDS[command].split()), "--json", "--out", out)
    if command in REFUSALS[corpus]:
        assert REFUSALS[corpus][command] in ended.refusal
    else:
        assert ended.data == compfeat("show", out, "--json").data
        assert all(level["kept"] or level["why_empty"] for level in ended.data.get("levels", []))
