"""Chance under a model, on rows of patches that form a Markov chain."""

import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.compositions.validation import validate
from tests.compositions.making import JOB, assert_identical, markov_rows, patch_layer, same_model, searched
from tests.making import content


def holding_at_level_3(memory, chance, seed):
    """How many of the suspicious hold up, and which of them are three in a row with like ends."""
    images = markov_rows(memory, seed)
    layer = patch_layer(images[:60])
    hierarchy = searched(layer, levels=3, chance=chance)
    cells = hierarchy.level(3).cells[validate(hierarchy, same_model(layer, images[60:]), JOB).holds_up[2]]
    return len(cells), {each.tobytes() for each in cells if not each[:, 0].any() and each[0, 2] == each[2, 2]}


@pytest.mark.parametrize("seed", range(2))
def test_a_memory_of_one_patch_is_explained_away(seed):
    assert holding_at_level_3(1, "model", seed)[0] <= 0.05 * (plain := holding_at_level_3(1, "parts", seed)[0])
    assert plain > 30


@pytest.mark.parametrize("seed", range(2))
def test_a_memory_of_two_remains(seed):
    (_, by_parts), (count, by_model) = (holding_at_level_3(2, chance, seed) for chance in ("parts", "model"))
    assert len(by_model & by_parts) >= 0.8 * len(by_parts) > 0 and count <= 1.2 * len(by_model)


def test_probabilities_are_those_of_the_plain_search_and_chance_only_rises():
    layer = patch_layer(markov_rows(2, images=40))
    by_parts = searched(layer, levels=3)
    hierarchy = searched(layer, start=by_parts, levels=4, chance="model")
    assert_identical(hierarchy, searched(layer, compfeat.Job(threads=3), levels=4, chance="model"))
    plain, level = by_parts.level(3), hierarchy.level(3)
    ranks = [plain.cells.tolist().index(cells) for cells in level.cells.tolist()]
    np.testing.assert_array_equal(level.probability, plain.probability[ranks])
    assert (level.chance >= plain.chance[ranks]).all() and 0 < len(level) < len(plain) - level.explained.count + 1


@pytest.mark.parametrize("flags", [[], ["--search", "local", "--symmetry", "mirror"]])
def test_the_command_saves_and_shows_what_was_explained(tmp_path, capsys, flags):
    file = str(tmp_path / "a.compfeat")
    small = ["--max-side", "64", "--levels", "4", "--patches", "thesis"]
    assert main(["run", "sample:natural", "--chance", "model", *small, *flags, "--out", file]) == 0
    assert "explained away" in capsys.readouterr().out
    run = compfeat.load(file).run
    assert compfeat.summary(run)["levels"][1]["explained_away"] > 0
    assert content(run.hierarchy) == content(compfeat.learn("sample:natural", **run.settings.as_dict()).hierarchy)
    assert main(["export", file, "explained", "--out", str(tmp_path / "explained.csv")]) == 0
    assert (tmp_path / "explained.csv").read_text("utf-8-sig").startswith("order,probability,parts_chance")
