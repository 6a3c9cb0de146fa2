import pytest

import compfeat_core as compfeat
from tests.experiment.making import JOB, blob_folder


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """Three levels on six small images, two of them held out."""
    folder = blob_folder(tmp_path_factory.mktemp("learned") / "images")
    return compfeat.learn(folder, levels=3, holdout=0.3, max_patches=6, job=JOB)


@pytest.fixture(scope="session")
def saved(learned, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "whole.compfeat"
    compfeat.save(learned, path)
    return path
