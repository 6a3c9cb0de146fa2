import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.base import clone

import compfeat_core as compfeat
from compfeat_core.io.tables import read_table
from compfeat_core.presentation import Request, catalogue
from compfeat_core.tasks.classify import evidence
from compfeat_core.tasks.classify.descriptions import descriptions_of
from compfeat_core.tasks.classify.stage import CLASSES
from compfeat_core.tasks.features.content import Content, content_of
from compfeat_core.tasks.features.describer import Describer
from tests.classify.making import NAMES, shape_folder, shapes
from tests.images.pictures import text_page
from tests.making import JOB


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shape_folder(tmp_path_factory.mktemp("shapes"), 30, 15)


@pytest.fixture(scope="module")
def run(folder):
    return compfeat.classify(folder, job=JOB)


def share_right(rows):
    return np.mean([row["image"].startswith(row["class"]) for row in rows])


def test_loose_images_get_their_classes_and_the_test_is_reported(run):
    data = compfeat.summary(run)
    assert len(data["classes"]) == 15 and share_right(data["classes"]) == 1
    assert data["classifier"]["beats_chance"] and np.sum(data["classifier"]["confusion"]) == 15
    assert "raw pixels give" in data["findings"]["classes"]
    assert run.classes.describer.content == Content.SHAPE
    assert (run.classes.labels[run.classes.suggested] < 0).all()


def test_saved_classes_apply_to_new_images_each_as_if_alone(run, tmp_path):
    compfeat.save(run, tmp_path / "saved.compfeat")
    saved, new = compfeat.load(tmp_path / "saved.compfeat"), shape_folder(tmp_path / "new", 9, 0, 100)
    together = compfeat.apply(saved, new, table=tmp_path / "classes.csv", job=JOB)
    rows = read_table(tmp_path / "classes.csv", ["image", "class", "confidence"])
    assert len(rows) == 9 and share_right(rows) == 1
    alone = compfeat.apply(saved, new / together.corpus.names[4], job=JOB)
    np.testing.assert_allclose(alone.classes.probabilities[0], together.classes.probabilities[4], atol=1e-5)


def test_one_label_a_class_is_enough_and_is_said_to_be_untested():
    images, names = shapes(18)
    model = clone(compfeat.ImageClassifier(threads=1)).fit(images[:6], [*names[:3], None, -1, ""])
    assert tuple(model.classes_) == NAMES and model.score(images[6:], names[6:]) > 0.9
    assert "too few labels" in compfeat.summary(model.run_)["findings"]["classes"]
    np.testing.assert_allclose(model.predict_proba([np.zeros((9, 9))]), 1 / 3)


@pytest.mark.parametrize("kind", ["one brightness", "uneven light", "classes of colour"])
def test_shapes_are_classified_in_any_colour_and_light(kind):
    images, names = shapes(24)
    paper, labelled = np.array(images)[..., None] / 255, 3
    if kind == "one brightness":
        images = paper * (0.16, 0.59, 0.27) + (1 - paper) * (0.86, 0.24, 0.24)
    elif kind == "uneven light":
        images = paper[..., 0] * np.linspace([0.6, 1] * 12, [1, 0.6] * 12, 32).T[:, None]
    else:
        names, labelled = ["red", "green"] * 12, 6
        images = paper + (1 - paper) * np.array([(0.86, 0.24, 0.24), (0.16, 0.59, 0.27)] * 12)[:, None, None]
    found = compfeat.classify(list(images), labels=names[:labelled] + [""] * (24 - labelled), job=JOB).classes
    assert found.describer.content == Content.SHAPE
    assert [found.names[guess] for guess in found.guesses[labelled:]] == names[labelled:]


def test_signs_of_several_marks_are_told_from_clutter_and_a_clean_page_from_a_shape():
    images = np.array(shapes(18)[0], np.float32) / 255
    scraps = np.random.default_rng(0).permutation(images.reshape(18, 2, 16, 2, 16).swapaxes(2, 3).reshape(-1, 16, 16))
    signs = [np.hstack(images[[first, first + 1]]) for first in range(12)]
    clutter = [np.pad(each, ((0,), (4,), (4,)), constant_values=1) for each in scraps.reshape(18, 4, 16, 16)]
    assert content_of(signs, 45, JOB) == Content.SHAPE
    assert content_of([np.block([[a, b], [c, d]]) for a, b, c, d in clutter], 48, JOB) == Content.CLUTTER
    assert content_of([text_page(14) / np.float32(255)], 300, JOB) == Content.SCENE


def test_random_labels_give_no_finding(run):
    for seed in range(4):
        drawn = np.random.default_rng(seed).permutation(np.arange(30) % 2)
        found = compfeat.classify(run, label=dict(zip(run.corpus.names, drawn, strict=True)), job=JOB).classes
        assert found.beats_chance is False and found.confidences.mean() < 0.75


def test_a_new_label_describes_nothing_again(run, monkeypatch):
    run = compfeat.classify(run, label={"ell-16.png": "ell"}, job=JOB)
    monkeypatch.setattr(
        Describer,
        "describe",
        lambda self, source, *_, own=Describer.describe: asked.append(source) or own(self, source, *_),
    )
    asked = []
    after = compfeat.classify(run, label={"wedge-17.png": "odd", "cross/cross-00.png": None}, job=JOB).classes
    assert not asked and after.names == ("cross", "ell", "odd", "wedge") and (after.labels >= 0).sum() == 16


def test_labels_are_kept_by_content_and_never_lost(folder, run, tmp_path):
    saved = tmp_path / "saved.compfeat"
    compfeat.save(run, saved)
    compfeat.classify(saved, label={"ell-16.png": "mine"}, job=JOB)
    moved = shutil.copytree(folder, tmp_path / "moved")
    (moved / "ell-16.png").rename(moved / "renamed.png")
    again = compfeat.classify(moved, label={"wedge-17.png": "too"}, out=saved, job=JOB)
    labels = dict(zip(again.corpus.names, again.classes.labels, strict=True))
    assert [again.classes.names[labels[name]] for name in ("renamed.png", "wedge-17.png")] == ["mine", "too"]
    with pytest.raises(compfeat.CompfeatError, match="2 labels"):
        compfeat.save(run, saved)


def test_a_whole_labels_only_unlabelled_images_and_they_do_not_test_each_other(run):
    loose, first = np.flatnonzero(run.classes.labels < 0), int(np.flatnonzero(run.classes.labels >= 0)[0])
    named = CLASSES.with_label(run, [first, *loose[:5]], "won", by_whole=True).compute("classes", job=JOB).classes
    assert np.flatnonzero(named.labels == named.names.index("won")).tolist() == loose[:5].tolist()
    assert named.evaluation.confusion.sum(axis=1).tolist() == [5, 5, 5, 0]


def test_what_cannot_be_done_is_refused_in_a_sentence(folder, run):
    with pytest.raises(compfeat.CompfeatError, match="at least two classes"):
        compfeat.classify(folder / "ell")
    with pytest.raises(compfeat.CompfeatError, match="No image is called"):
        compfeat.classify(run, label={"nothing.png": "ell"})


@pytest.mark.parametrize("margin", [0, 100])
def test_hiding_the_painted_places_hurts_far_more_than_hiding_other_ink(run, margin):
    found, falls = run.classes, []
    images = descriptions_of(found.describer, run.corpus, run.image_settings).images
    for image in np.flatnonzero(found.labels < 0)[::5].tolist():
        pixels, of = np.pad(images[image], margin, "edge"), found.guesses[image]
        painted, ink = evidence.evidence_map(found, pixels, of, JOB), pixels < 0.9
        low, high = np.quantile(painted[ink], [0.25, 0.75])
        hidden = [evidence.hide(found, pixels, ink & place) for place in (painted >= high, painted <= low)]
        odds = evidence.log_odds(found, [pixels, *hidden], of, JOB)
        falls.append(odds[0] - odds[1:])
    painted, others = np.mean(falls, axis=0)
    assert painted > max(1, 2 * others)


def test_every_figure_is_made(run):
    assert {"classes", "label-next", "confusion", "mistakes", "why"} <= compfeat.figure_names(run).keys()
    for name in ("classes", "label-next", "confusion", "mistakes", "why"):
        assert catalogue.sheet(name, Request(run, job=JOB)).panes


def test_a_difference_of_size_alone_is_no_finding_in_classes_or_the_map(tmp_path):
    random = np.random.default_rng(0)
    for number, side in enumerate([128, 100] * 8):
        noise = gaussian_filter(random.random((side, side)), 2)
        (tmp_path / str(side)).mkdir(exist_ok=True)
        Image.fromarray(np.uint8(255 * (noise - noise.min()) / np.ptp(noise))).save(tmp_path / f"{side}/{number}.png")
    run = compfeat.classify(tmp_path, out=tmp_path / "saved.compfeat", job=JOB).compute("map", job=JOB)
    assert run.classes.by_size.accuracy == 1
    assert compfeat.load(tmp_path / "saved.compfeat").run.classes.describer.content == Content.SCENE
    assert not run.classes.beats_chance and not run.map.beats_chance
    assert all("That is better than chance" not in each for each in compfeat.summary(run)["findings"].values())
