"""Near copies, unequal sizes and unlabelled images, through compare, map, the split and the sweep."""

import json

import numpy as np
import pytest
import tifffile

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.figures.sheets import GROUP_COLOURS
from compfeat_core.presentation import Request, catalogue
from compfeat_core.tasks.compare import stage
from compfeat_core.tasks.compare.equal_samples import equal_samples
from compfeat_core.tasks.compare.permutation_test import Sample
from compfeat_core.tasks.sweep.stage import _resampled
from tests.compare.making import SMOOTHNESS, pictures
from tests.making import JOB, folder_of

SMALL = {"patches": "thesis", "levels": 2}


@pytest.fixture(scope="module")
def bursts(tmp_path_factory):
    """Two groups of six pictures of one kind, with four shots of each; and one that is loose."""
    folder = tmp_path_factory.mktemp("bursts")
    for seed, name in enumerate("ab"):
        folder_of(folder / name, [each[at:, at:][:64, :64] for each in pictures(2.5, 6, seed) for at in range(4)])
    return folder_of(folder, pictures(2.5, 1, 9, (64, 64)))


def printed(capsys, *words):
    assert main([*map(str, words), "--patches", "thesis", "--levels", "2", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_compare_counts_a_burst_once_and_a_loose_image_never(bursts, capsys, tmp_path):
    data = printed(capsys, "compare", bursts, "--out", tmp_path / "a.compfeat")
    assert data["groups"] == [{"name": name, "images": 24, "units": 6} for name in "ab"]
    assert not any(row["differs"] for row in data["differences"]) and data["control"]["units"] == [3, 3]
    assert "13 independent units" in data["group_warnings"][0] and "not tested: 0.png" in data["group_warnings"][1]
    assert data == compfeat.summary(compfeat.load(tmp_path / "a.compfeat").run)


def test_map_tests_no_shot_by_another(bursts, capsys):
    data = printed(capsys, "map", bursts)["map"]
    assert (data["groups"], data["beats_chance"], np.sum(data["confusion"])) == (["a", "b"], False, 48)
    assert data["interval"][0] < data["chance"] < data["interval"][1]
    assert len({image["unit"] for image in data["images"]}) == 13


def test_the_split_and_the_sweep_draw_whole_bursts(bursts):
    run = compfeat.learn([bursts / "a", bursts / "b"], "split", holdout=0.5, job=JOB)
    assert sorted(run.split.held_out.reshape(12, 4).sum(axis=1)) == [0] * 6 + [4] * 6
    assert len(run.split.without_copies(run.corpus)) == 6
    drawn = _resampled(run.corpus, ~run.split.held_out, np.random.default_rng(0))
    times = np.array([drawn.names.count(name) for name in run.corpus.names]).reshape(12, 4)
    assert not np.ptp(times, axis=1).any() and not times.ravel()[run.split.held_out].any()


def test_a_plain_run_looks_for_no_copies(bursts):
    run = compfeat.learn(bursts, job=JOB, **SMALL)
    compfeat.summary(run)
    assert "units" not in vars(run.corpus)


def test_the_confusion_is_in_the_order_of_its_groups():
    images = [each.astype(np.uint8) for each in pictures(3, 12, 0, (32, 32))]
    run = compfeat.learn(images, "map", groups=[2, 1, 2, 2] * 2 + [2, 1, None, 0], job=JOB, **SMALL)
    data = compfeat.summary(run)["map"]
    assert (data["groups"], data["untested"], np.sum(data["confusion"], 1).tolist()) == (["1", "2"], ["0"], [3, 7])


def test_large_images_do_not_differ_from_small_ones_of_their_kind():
    large = pictures(4, 80, 0, (120, 120))
    images = [each.astype(np.uint8) for each in [*large[:40], *(each[:30, :30] for each in large[40:])]]
    run = compfeat.compare(images, groups=["large"] * 40 + ["small"] * 40, job=JOB, **SMALL)
    assert len(run.differences) > 10 and not run.differences.differs.any()


def test_tall_images_do_not_differ_from_wide_ones_of_their_kind():
    whole = np.array(pictures(8, 120, 0, (150, 150)), np.uint8)[:, 30:120, 30:120]
    images = [*whole[:60, :, :8], *whole[60:, :8]]
    run = compfeat.compare(images, groups=["tall"] * 60 + ["wide"] * 60, job=JOB, **SMALL | {"levels": 3})
    assert len(run.differences) > 10 and not run.differences.differs.any()


def test_files_of_ten_pages_do_not_differ_from_files_of_one(tmp_path):
    pool = np.array(pictures(4, 330, 0, (30, 30)), np.uint8)
    for name, files in {"ten": np.split(pool[:300], 30), "one": pool[300:]}.items():
        (tmp_path / name).mkdir()
        for number, pages in enumerate(files):
            tifffile.imwrite(tmp_path / name / f"{number}.tif", pages)
    rows = compfeat.summary(compfeat.compare(tmp_path, job=JOB, **SMALL))["differences"]
    assert len(rows) > 10 and not any(row["differs"] for row in rows)


def test_a_figure_of_many_groups_draws_as_many_as_have_a_colour():
    images = [each.astype(np.uint8) for each in pictures(3, 60, 0, (32, 32))]
    run = compfeat.compare(images, groups=np.arange(60) // 2, job=JOB, **SMALL)
    sheet = catalogue.sheet("differences", Request(run))
    assert len(sheet.panes[0].groups) == len(set(GROUP_COLOURS)) == 20 and "Of the 30 groups" in sheet.caption


def test_groups_of_like_sizes_are_tested_whole():
    units, labels = np.repeat(range(6), [1, 2, 5] * 2), np.repeat([0, 1], 3)
    shapes = np.tile(np.arange(20, 100, 10), 2)[:, None].repeat(2, axis=1)
    images, cut = equal_samples(labels, units, shapes, 5, np.random.default_rng(0))
    assert (images.tolist(), cut.tolist()) == (list(range(16)), shapes.tolist())


@pytest.mark.parametrize(("other", "differs"), [("upright", False), ("lying", True)])
def test_what_was_learned_mostly_from_one_group_is_tested_again_on_equal_samples(other, differs, monkeypatch):
    """The run's own compositions are made to favour the group with the bursts, as far as any could."""
    own = stage.kept_rates

    def favouring(run, corpus, job):
        rates, positions = own(run, corpus, job)
        return Sample(rates + (corpus.group_numbers[:, None] == 0) * (len(corpus) == 40), positions)

    monkeypatch.setattr(stage, "kept_rates", favouring)
    shots = [each[at:, at:][:64, :64] for each in pictures(SMOOTHNESS["upright"], 8, 0) for at in range(4)]
    images = [each.astype(np.uint8) for each in shots + pictures(SMOOTHNESS[other], 8, 1, (64, 64))]
    found = compfeat.compare(images, groups=["bursts"] * 32 + ["single"] * 8, job=JOB, **SMALL).differences
    assert found.between.effect.max() > 0.9 and found.differs.any() == differs


def test_equal_samples_that_are_too_small_to_learn_from_show_nothing():
    images = [each.astype(np.uint8) for each in pictures(3, 6, 0) + pictures(3, 6, 1, (3, 3))]
    found = compfeat.compare(images, groups=["large"] * 6 + ["tiny"] * 6, levels=2, job=JOB).differences
    assert len(found) and not found.differs.any()
