"""Against the results of an independent float64 implementation."""

import json

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(("corpus", "levels"), [("vanhateren", 8), ("scenes", 5)])
def test_run_matches(compfeat, shared, corpus, levels):
    expected = json.loads((shared / "expected" / f"{corpus}.json").read_text())
    found = compfeat("run", shared / "data" / corpus, "--patches", "thesis", "--levels", levels, "--json").data
    assert found["patches"] == expected["patches"]
    assert found["mixture"]["converged"]
    for name, value in expected["mixture"].items():
        assert found["mixture"][name] == pytest.approx(value, abs=1e-6), name
    assert [level["order"] for level in found["levels"]] == list(range(2, levels + 1))
    for ours, theirs in zip(found["levels"], expected["levels"], strict=True):
        assert (ours["candidates"], ours["suspicious"]) == (theirs["candidates"], theirs["suspicious"])
        truth = {str(each["cells"]): each for each in theirs["kept"]}
        assert sorted(str(each["cells"]) for each in ours["kept"]) == sorted(truth)
        for each, at_same_rank in zip(ours["kept"], theirs["kept"], strict=True):
            same_cells = truth[str(each["cells"])]
            assert each["probability"] == pytest.approx(same_cells["probability"], rel=1e-3, abs=0)
            assert same_cells["score"] == pytest.approx(at_same_rank["score"], rel=1e-3, abs=0)  # only ties may swap


def test_ordinary_files_all_binarize_alike(compfeat, shared, tmp_path):
    data = compfeat("binarize", shared / "data" / "ordinary-files", "--out", tmp_path, "--json").data
    assert (len(data["images"]), len(data["skipped"])) == (20, 3)
    assert all(each["reason"] for each in data["skipped"])
    with Image.open(shared / "expected" / "ordinary-files.png") as expected:
        for each in data["images"]:
            with Image.open(tmp_path / each["file"]) as written:
                assert written.size == (each["width"], each["height"])
                assert np.array_equal(written.convert("L"), expected.convert("L")), each["name"]
