"""What a run says of how its images were read: whether by a faulty release, and which frames."""

from dataclasses import replace

import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.images.correction_flags import Correction
from compfeat_core.storage.records import decode_run, encode_run
from tests.images.pictures import picture, save
from tests.making import JOB

TABLE = {"groups": "groups.csv"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("record")
    for seed in (0, 1):
        save(picture(seed=seed), folder / f"{seed}.png")
    return compfeat.learn(folder, "patches", job=JOB)


@pytest.mark.parametrize(
    ("fields", "settings", "older"),
    [
        ({}, {}, False),
        ({"paths": ("/a.png", "/b.MOV")}, {}, True),
        ({"paths": ("sample:video/cockatoo.mp4",) * 2, "previous": np.array([-1, 0])}, {}, False),
        ({"previous": np.array([-1, 0])}, {}, True),
        ({"previous": np.array([-1, 0])}, {"sequences": True}, False),
        ({"paths": ("/a.zip",) * 2, "members": ("a.mat", "b.png")}, {}, True),
        ({"paths": ("/a.npy", "/b.pdf")}, {}, False),
        ({"corrections": np.array([0, Correction.OWN_PIXELS])}, {}, True),
        ({"groups": ("cats", "dogs"), "names": ("é.png", "b.png")}, TABLE, False),
        ({"groups": ("Ã©tÃ©", "dogs")}, TABLE, True),
        ({"groups": ("été", "dogs")}, {}, False),
        ({"names": ("é.png", "b.png"), "notices": ("groups.csv gives no group to one.",)}, TABLE, True),
    ],
)
def test_only_what_a_release_may_have_misread_is_marked_as_older(run, fields, settings, older):
    data = encode_run(run.changed(**settings).with_result("images", replace(run.corpus, **fields)))
    assert decode_run(data).status("images") == "done"
    del data["results"]["images"]["value"]["misread"]
    opened = decode_run(data)
    for each in (opened, decode_run(encode_run(opened))):
        assert (each.is_older("images"), each.status("images")) == (older, "stale" if older else "done")


def test_reading_the_same_pixels_again_makes_all_current(run):
    marked = run.with_result("images", replace(run.corpus, misread=True))
    assert marked.status("patches") == "stale"
    assert "older version of the method" in compfeat.Experiment(marked).notices()[0]
    assert marked.compute("images", job=JOB).status("patches") == "done"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_frames": 3}, "every frame from frame 1, and stopped after 3 frames."),
        ({"first_frame": 2, "last_frame": 9, "frame_step": 4}, "one frame in 4 from frame 2 to frame 9."),
        ({"frame_step": 60}, "one frame in 60 from frame 1."),
    ],
)
def test_the_methods_say_which_frames_were_taken(settings, words):
    assert words in compfeat.methods(compfeat.learn("sample:sprites", "images", job=JOB, **settings))


def test_the_methods_of_stills_speak_of_no_frames(run):
    assert "film" not in compfeat.methods(run.changed(frame_step=2).compute("images", job=JOB))
