"""A result in strict JSON, or one clear sentence: never NaN, a warning from NumPy or a traceback."""

import numpy as np
import pytest

from tests.gray.pictures import MODELS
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
GRAY = "--gray-patches 500 --gray-patch-size 6 --variance-patch-size 6 --variance-units 3 --gray-steps 3 --gray-order 2"
COMMANDS = {
    "run": "run {} --levels 3",
    "ten patches": "run {} --levels 4 --patches thesis --em online",
    "doubling": "run {} --patches thesis --search doubling",
    "ternary": "run {} --levels 2 --gray-levels 3 --min-occurrences 1 --max-patches 3",
    "statistical": "run {} --levels 3 --patches thesis --sparsen statistical",
    "holdout": "run {} --levels 3 --patches thesis --holdout 0.3",
    "vocabulary": "vocabulary {} --vocabulary-rounds 3",
    **{model: f"gray {model} {{}} {GRAY}" for model in (*MODELS, "compositions")},
}
MUST_SUCCEED = {(corpus, command) for corpus in CORPORA if corpus != "blank" for command in ("ten patches", "doubling")}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("corpus", CORPORA)
def test_degenerate_corpora(compfeat, tmp_path, corpus, command):
    folder, out = folder_of(tmp_path / "images", CORPORA[corpus]), tmp_path / "out.compfeat"
    ended = compfeat(*(word.format(folder) for word in COMMANDS[command].split()), "--json", "--out", out)
    if corpus == "blank":
        assert "blank" in ended.refusal
    elif ended.status == 0 or (corpus, command) in MUST_SUCCEED:
        assert ended.data == compfeat("show", out, "--json").data
        assert all(level["kept"] or level["why_empty"] for level in ended.data.get("levels", []))
        assert compfeat("show", out).status == 0
    else:
        assert "system refused" not in ended.refusal
