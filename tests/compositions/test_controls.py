"""Nothing that an option brings about by itself passes for structure."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.images.surrogates import surrogate_corpus
from tests.benchmarks.false_findings import NOISES, findings
from tests.compositions.making import JOB
from tests.invariance.making import saved, scene

UNIFORM, GAUSSIAN, TWO_TONES = (make(np.random.default_rng(0), (40, 60, 60)) for make in NOISES)
DEPENDENT = {
    "cuts": (UNIFORM, {"cuts": 3}),
    "scales": (TWO_TONES, {"scales": 3}),
    "slack": (UNIFORM, {"slack": 1}),
    "polarity": (TWO_TONES, {"symmetry": ["polarity"]}),
    "recognition": (GAUSSIAN, {"kind": "recognition"}),
    "several": (UNIFORM, {"cuts": 3, "slack": 2, "search": "doubling"}),
}


@pytest.mark.parametrize("name", DEPENDENT)
def test_noise_keeps_nothing_and_blobs_hold_up(name):
    noise, settings = DEPENDENT[name]
    assert findings(noise, **settings) == (0, 0)
    assert findings([scene((60, 60), seed) for seed in range(40)], **settings | {"levels": 2})[1] >= 2


def test_a_motif_planted_in_noise_is_found_under_slack():
    images = UNIFORM.copy()
    images[:, 3:58:9, 6:48], images[:, 4:59:9, 6:48], images[:, 5:60:9, 6:48] = 255, 0, 0
    run = compfeat.learn(images, slack=1, levels=2, holdout=0.3, patches="thesis")
    assert run.mixture.representatives[run.hierarchy.level(2).cells[0, :, 2]].tolist() == [448, 448]
    assert run.validation.holds_up[1][0]


def test_unsquare_pixels_prove_nothing(tmp_path):
    for number, noise in enumerate(TWO_TONES):
        Image.fromarray(noise).save(tmp_path / f"{number}.tif", dpi=(200, 100))
    kept, holding = findings(tmp_path)
    assert kept and not holding


def test_surrogates_have_the_correlation_that_reducing_gives_even_without_their_sources(tmp_path):
    def agreement(corpus):
        return np.mean([(np.diff(corpus.pixels(image)) == 0).mean() for image in range(len(corpus))])

    run = compfeat.learn(
        saved(tmp_path / "noise", NOISES[0](np.random.default_rng(0), (4, 400, 400))), "images", max_side=200
    )
    assert agreement(run.corpus) > 0.515
    for corpus in run.corpus, replace(run.corpus, paths=(str(tmp_path / "gone.png"),) * 4):
        assert agreement(surrogate_corpus(corpus, run.image_settings, JOB)) == pytest.approx(
            agreement(run.corpus), abs=0.006
        )


def test_compositions_applied_to_noise_score_nothing():
    learned = compfeat.learn([scene((60, 60), seed) for seed in range(8)], cuts=3, levels=2)
    assert compfeat.apply(learned, UNIFORM).hierarchy.level(2).score.max() < 0.003 < learned.hierarchy.level(2).score[0]


def test_a_result_that_was_saved_without_its_control_is_counted_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("compfeat_core.compositions.stage._needs_control", lambda run: False)
        compfeat.save(compfeat.learn(UNIFORM, cuts=3, levels=2, patches="thesis"), tmp_path / "old.compfeat")
    (old,) = compfeat.load(tmp_path / "old.compfeat").runs
    assert old.hierarchy.level(2).kept.any() and old.status("levels") != "done"
    assert not old.compute().hierarchy.level(2).kept.any()
