"""Parts as a stage: what is held out, the verbs that use them, and the panel. The learning itself is done once."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF

import compfeat_core as compfeat
from compfeat_app.panels.parts import PartsPanel, SizeHeader
from compfeat_core.images.originals import Originals
from compfeat_core.images.runs import new_run
from compfeat_core.parts import learner
from compfeat_core.parts.figures import _distinct_wholes
from compfeat_core.parts.sample import split
from tests.making import JOB
from tests.parts.planted import SIZE, draw, frames
from tests.window.conftest import launch, user  # noqa: F401
from tests.window.test_finding import drag

IMAGES, SHAPES = frames(16, seed=2)
GROUPS = ["triangle", "zigzag"] * 8


@pytest.fixture(scope="module")
def given():
    return []


@pytest.fixture(scope="module", autouse=True)
def learned_already(partials, given):
    def learn_parts(images, job, whole_size, seed, units):
        given.append(units)
        for each in partials[:-1]:
            job.on_partial(each)
        return partials[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner, "learn_parts", learn_parts)
        yield


@pytest.fixture(scope="module")
def run(learned_already):
    return compfeat.learn(IMAGES, "parts", groups=GROUPS, job=JOB)


def test_originals_keep_their_colour_and_their_resolution():
    colour = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    run = compfeat.learn([colour, colour[..., 0]], "images", max_side=32)
    first, second = Originals(run.corpus, run.image_settings)
    assert np.allclose(first, colour / 255) and np.allclose(second, colour[..., 0] / 255)


def test_a_unit_is_held_out_whole_and_counts_once():
    units = np.arange(40) // 5
    learning, held_out = split([None] * 40, 0, units)
    assert (len(learning), len(held_out)) == (30, 2)
    assert len({*units[held_out.numbers]} - {*units[learning.numbers]}) == 2


def test_copies_and_frames_are_one_unit_but_pages_are_not(tmp_path, given):
    pages = [Image.fromarray(np.uint8(255 * IMAGES[n])) for n in (0, 1, 0)]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    compfeat.learn(tmp_path / "stack.tif", "parts")
    compfeat.learn("sample:sprites", "parts", last_frame=2)
    assert [units.tolist() for units in given[-2:]] == [[0, 1, 0], [0, 0]]


def test_applied_wholes_are_counted_and_located_in_the_sources_pixels(run):
    page = draw(120, [(0, 40, 80, SIZE), (1, 85, 45, SIZE)])
    applied = compfeat.apply(run, [page], crop=0.1)
    found = compfeat.occurrences(applied, sort="fit")
    centres = np.column_stack([found["top"] + found["height"] / 2, found["left"] + found["width"] / 2])[:2]
    assert np.abs(np.array(sorted(centres.tolist())) - [(40, 80), (85, 45)]).max() < 4
    counts = {part["id"]: part["count"] for part in compfeat.summary(applied)["parts"] if part["layer"] == 5}
    assert counts == {whole: (found["entry"] == whole).sum() for whole in counts}
    assert {*compfeat.occurrences(applied, entry=8)["entry"]} == {8}
    with pytest.raises(compfeat.CompfeatError, match="no part 9,999"):
        compfeat.occurrences(applied, entry=9999)


def test_images_that_were_not_searched_give_the_same_occurrences(run):
    some = replace(run.parts, searched=(3,), found=run.parts.found.take(run.parts.found.images == 3))
    first, second = (compfeat.occurrences(each) for each in (run, run.with_result("parts", some)))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_features_of_parts_put_each_image_beside_its_own_kind(run):
    matrix = compfeat.feature_matrix(run, bands=2)
    wholes = matrix.features[:, [name.startswith("whole") for name in matrix.columns]]
    distances = np.linalg.norm(wholes[:, None] - wholes, axis=2) + 99 * np.eye(16)
    assert (distances.argmin(axis=1) % 2 == np.arange(16) % 2).all()
    assert len({*matrix.columns}) == 3 * run.parts.hierarchy.first_whole + wholes.shape[1]


def test_groups_are_compared_by_parts_and_a_shuffle_shows_nothing(run, user, tmp_path):  # noqa: F811
    compared = compfeat.compare(run, significance=0.05, out=tmp_path / "groups.compfeat")
    assert any(row["differs"] for row in compfeat.summary(compared)["differences"])
    mixed = compfeat.compare(IMAGES, using=run, groups=[0, 0, 1, 1] * 4, significance=0.05)
    assert not mixed.differences.differs.any()
    assert compfeat.figure(compared, ["differences", "group-matches"], dpi=50).axes
    user.window.documents.open(tmp_path / "groups.compfeat")
    user.settle()
    user.step("groups")
    assert "parts differ between the groups" in user.texts()


def test_a_file_whose_pairs_point_outside_is_refused(run, tmp_path):
    hierarchy = run.parts.hierarchy
    layers = (replace(hierarchy.layers[0], offsets=hierarchy.layers[0].offsets + 50), *hierarchy.layers[1:])
    damaged = replace(run.parts, hierarchy=replace(hierarchy, layers=layers))
    compfeat.save(run.with_result("parts", damaged), tmp_path / "bad.compfeat")
    with pytest.raises(compfeat.CompfeatError, match="offsets"):
        compfeat.load(tmp_path / "bad.compfeat")


def test_a_cluster_finds_the_same_wholes(run):
    from tests.compositions.test_cluster import distributed

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", silence_logs=50, **local) as cluster:
        shared = compfeat.apply(run, IMAGES, job=compfeat.Job(scheduler=cluster.scheduler_address))
    assert np.array_equal(shared.parts.found.boxes, run.parts.found.boxes)


def test_the_figure_of_wholes_leaves_out_a_shifted_copy(run):
    parts, wholes = run.parts, run.parts.hierarchy.wholes
    ids = np.unique(parts.found.ids)
    assert len(ids) > 1 and _distinct_wholes(parts, wholes)[:2] == ids[:2].tolist()
    copies = np.array([np.roll(wholes.pictures[0], 3 * (each > 0), 1) for each in range(len(wholes.counts))])
    assert _distinct_wholes(parts, replace(wholes, pictures=copies)) == ids[:1].tolist()


def test_the_panel_takes_a_size_and_leads_from_a_place_down_to_an_edge(user):  # noqa: F811
    state = user.state
    state.add_run(new_run([draw(96, [(0, 25, 25, SIZE), (1, 70, 66, SIZE)]), *IMAGES[:3]]).compute("images"))
    user.step("parts")
    drag(user.find(SizeHeader).page, 12, 12, 24, 20)
    assert abs(state.run.settings.whole_size - 24) <= 1 and "Press Run to look for wholes of about" in user.texts()
    user.run()
    panel, parts, chosen = user.find(PartsPanel), state.run.parts, []
    assert f"Whole {parts.hierarchy.first_whole}\nIts pieces" in user.texts()
    for place in (QPointF(25, 25), QPointF(66, 70)):
        user.click(panel.on_image.page, panel.on_image.page.to_screen.map(place).toPoint())
        user.settle()
        chosen.append(state.figures.part)
        assert f"Whole {chosen[-1]}\nIts pieces\nTheir edges" in user.texts()
    assert chosen[0] != chosen[1]
    for _ in range(4):  # the first relatives listed lie a layer lower
        user.tile(panel.inspector, panel.inspector.sections[2].items[0])
    assert parts.all[state.figures.part].layer == 1
    state.focus(part_shape="cornered")
    user.settle()
    listed = [parts.all[item] for each in panel.layers.sections for item in each.items]
    assert {part.kind for part in listed if part.layer > 1} == {"cornered"}
    user.tab("Every match")
    assert {*panel.concordance.found.entries} == {state.figures.part}
