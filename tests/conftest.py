import os
from pathlib import Path

import pytest
from hypothesis import settings

import compfeat_core as compfeat
from tests.making import JOB, blob_folder

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":  # there Qt's offscreen platform finds no font by itself, and measures every letter as a wide box
    import matplotlib

    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(matplotlib.get_data_path(), "fonts", "ttf")))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _receipts_apart(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference corpora and expected results, which may not ship with the project."""
    folder = os.environ.get("COMPFEAT_DATA")
    if not folder:
        pytest.skip("COMPFEAT_DATA does not name the folder of reference corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """Three levels on six small images, two of them held out."""
    folder = blob_folder(tmp_path_factory.mktemp("learned") / "images")
    return compfeat.learn(folder, "validation", levels=3, holdout=0.3, max_patches=6, job=JOB)


@pytest.fixture(scope="session")
def saved(learned, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "whole.compfeat"
    compfeat.save(learned, path)
    return path


@pytest.fixture
def planted_learning(monkeypatch):
    """A vocabulary of the small book is built at once, in place of being learned."""
    from tests.occurrences.book import planted_vocabulary

    monkeypatch.setattr("compfeat_core.tasks.read.stage.learn_vocabulary", planted_vocabulary)


@pytest.fixture(scope="session")
def typeset_book(tmp_path_factory):
    """The letters of two small pages, whose lines are `prose(0)` and `prose(1)`."""
    from tests.read.typeset import page_of, prose

    folder = tmp_path_factory.mktemp("typeset")
    for seed in range(2):
        page_of(prose(seed)).save(folder / f"{seed + 1}.png")
    return compfeat.learn(folder, "vocabulary", kind="typeset", max_entries=200, job=JOB)
