import json
from typing import NamedTuple

import pytest

from compfeat_app import cli
from tests.making import blob_folder


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        """All of standard output, as strict JSON."""
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def refusal(self):
        """The one sentence, which only progress and warnings may come before."""
        assert (self.status, self.out) == (2, "")
        last = self.err.splitlines()[-1]
        assert last.startswith("compfeat: ") and last.endswith(".")
        return last


@pytest.fixture
def compfeat(capfd):
    """Runs the command in this process."""

    def run(*arguments):
        capfd.readouterr()
        status = cli.main([str(each) for each in arguments])
        return Ended(status, *capfd.readouterr())

    return run


@pytest.fixture
def images(tmp_path):
    return blob_folder(tmp_path / "images")


@pytest.fixture
def saved(compfeat, images, tmp_path):
    path = tmp_path / "saved.compfeat"
    assert compfeat("run", images, "--levels", 3, "--out", path).status == 0
    return path
