"""What docs/python.md promises. Changing one of these breaks users' scripts."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import compfeat_core as compfeat

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
FIXTURE = Path(__file__).parent / "storage" / "fixtures" / "format-1.compfeat"
CLASSES = {"Cancelled", "CompfeatError", "Experiment", "Job", "Progress", "Run"}


@pytest.fixture(scope="module")
def experiment():
    return compfeat.load(FIXTURE)


@pytest.fixture
def run(experiment):
    return experiment.runs[0]


def plain_signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def test_the_page_gives_every_function_with_its_signature():
    functions = set(compfeat.__all__) - CLASSES
    assert [name for name in functions if f"`{name}{plain_signature(getattr(compfeat, name))}`" not in PAGE] == []
    assert set(re.findall(r"^\| `([a-z_]+)\(", PAGE, re.MULTILINE)) <= functions
    assert plain_signature(compfeat.Run.compute) == "(self, *stages, job=None)"
    assert plain_signature(compfeat.Run.changed) == "(self, **settings)"


def test_every_promised_attribute_exists(experiment, run):
    entry = next(entry for entry in experiment.runs[2].vocabulary.entries if entry.parts)
    owners = {
        "experiment": experiment,
        "run": run,
        "corpus": run.corpus,
        "patches": run.patches,
        "mixture": run.mixture,
        "hierarchy": run.hierarchy,
        "level": run.hierarchy.level(2),
        "validation": run.validation,
        "model": run.model,
        "vocabulary": experiment.runs[2].vocabulary,
        "entry": entry,
        "part": entry.parts[0],
        "matrix": compfeat.feature_matrix(run),
        "fit": run.gray("ica"),
        "detections": compfeat.detect(run, "2:1", 1),
        "job": compfeat.Job(),
        "progress": compfeat.Progress(""),
    }
    promised = re.findall(rf"`({'|'.join(owners)})\.(\w+)", PAGE)
    assert {owner for owner, _ in promised} == owners.keys()
    assert not [(owner, name) for owner, name in promised if name not in dir(owners[owner])]


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, names)
    assert {path.name for path in tmp_path.iterdir()} == {"level-3.pdf", "photographs.compfeat"}
    assert names["deeper"].hierarchy.orders == [1, 2, 3, 4]
    assert np.mean(names["cleaned"] != names["pixels"]) < np.mean(names["noisy"] != names["pixels"])
    assert names["finished"][-1].status("levels") == "partial"


def test_detections_lie_where_the_composition_is(run):
    level, pixels = run.hierarchy.level(2), run.corpus.pixels(0)
    found = compfeat.detect(run, "2:1", 1, min_strength=0.9, all_alignments=True)
    assert len(found.corners) and (found.strengths >= 0.9).all()
    for top, left in found.corners:
        for row, column, state in level.cells[0]:
            patch = pixels[top + 3 * row :, left + 3 * column :][:3, :3]
            assert np.count_nonzero(patch != run.hierarchy.alphabet.pictures[state]) <= 1


def test_the_model_samples_and_is_surprised_by_noise(run):
    drawn = compfeat.sample(run, (20, 31), seed=1)
    noise = np.random.default_rng(0).random(drawn.shape) < 0.5
    assert drawn.shape == (20, 31) and (drawn == compfeat.sample(run, (20, 31), seed=1)).all()
    assert compfeat.surprise(run, drawn).mean() < 1 < compfeat.surprise(run, noise).mean()


def test_what_is_plainly_meant_is_accepted(experiment, run, tmp_path):
    assert compfeat.summary(experiment) == compfeat.summary(experiment.run)
    assert compfeat.figure(experiment, "level-2").get_figwidth() == pytest.approx(85 / 25.4)
    compfeat.save([run, run], tmp_path / "two.compfeat")
    compfeat.save(run, tmp_path / "one.compfeat")
    assert [len(compfeat.load(tmp_path / f"{name}.compfeat").runs) for name in ("one", "two")] == [1, 2]
    assert not np.array_equal(compfeat.sample(run, 60, seed=None), compfeat.sample(run, 60, seed=None))
    assert np.array_equal(compfeat.sample(run, 12), compfeat.sample(run, np.array([12, 12])))
    listed = compfeat.learn(run.paths, ["patches"], exclude="camera.png", job=compfeat.Job(threads=None))
    assert (listed.status("patches"), len(listed.corpus)) == ("done", 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: compfeat.learn([]), "at least one"),
        (lambda _: compfeat.learn(7), "paths of files"),
        (lambda _: compfeat.learn("sample:natural", level=3), "no setting called level"),
        (lambda _: compfeat.learn("sample:natural", "letters"), "no stage called letters"),
        (lambda _: compfeat.Job(threads=-1), "threads"),
        (lambda _: compfeat.Experiment([]), "no run"),
        (lambda _: compfeat.Job(threads="all"), "threads"),
        (lambda _: compfeat.Job(on_progress=True), "functions"),
        (lambda _: compfeat.summary("a.compfeat"), "not a path"),
        (lambda _: compfeat.summary(None), "must be a Run"),
        (lambda _: compfeat.save([1, 2], "a.compfeat"), "made of a Run"),
        (lambda run: compfeat.save(run, None), "path of a file"),
        (lambda run: compfeat.load(run), "path of a file"),
        (lambda run: run.compute(job=2), "must be a Job"),
        (lambda run: run.compute(4), "no stage called 4"),
        (lambda run: compfeat.figure(run, 3), "must be text"),
        (lambda run: compfeat.figure(run, "comparison", against=[run, run]), "must be a Run"),
        (lambda run: compfeat.detect(run, (2, 1), 1), "must be text"),
        (lambda run: compfeat.sample(run, (9, 9, 3)), "a height and a width"),
        (lambda run: compfeat.sample(run, (0, 4)), "side must"),
        (lambda run: compfeat.surprise(run, np.zeros((0, 4))), "two-dimensional"),
        (lambda run: compfeat.surprise(run, np.full((4, 4), 0.5)), "whole numbers"),
        (lambda run: compfeat.sample(run, 9, seed="x"), "seed must"),
        (lambda run: compfeat.surprise(run, [[0], [0, 1]]), "two-dimensional"),
        (lambda run: run.vocabulary, "has not been run"),
        (lambda run: compfeat.detect(run, "9:1", 1), "no composition called 9:1"),
        (lambda run: compfeat.detect(run, "2:1", 0), "Image must"),
        (lambda run: compfeat.detect(run, "2:1", 4), "no image 4"),
        (lambda run: compfeat.surprise(run, np.full((9, 9), 255)), "from 0 to 1"),
        (lambda run: compfeat.sample(run, (9, 9), order=7), "no level 7"),
        (lambda run: compfeat.clean(run, np.eye(9), 0.7), "flipped"),
        (lambda run: compfeat.figure(run, "level-2", width=1), "Width"),
        (lambda run: compfeat.export(run, "report", "report.png"), r"\.pdf"),
    ],
)
def test_mistakes_raise_one_kind_of_error(run, call, cause):
    with pytest.raises(compfeat.CompfeatError, match=cause):
        call(run)
