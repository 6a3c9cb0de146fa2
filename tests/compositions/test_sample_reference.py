"""The whole pipeline against an independent result on shipped samples, which needs no reference corpus."""

import json

import pytest

import compfeat_core as compfeat
from tests.compositions.make_sample_reference import FILES, MAX_ORDER, REFERENCE


def test_four_shipped_photographs_give_the_reference_result():
    run = compfeat.learn([f"sample:natural/{file}" for file in FILES], max_side=0, levels=MAX_ORDER)
    found, expected = compfeat.summary(run), json.loads(REFERENCE.read_text())
    assert found["patches"] == expected["patches"]
    for name, value in expected["mixture"].items():
        assert found["mixture"][name] == pytest.approx(value, abs=1e-8)
    for level, truth in zip(found["levels"], expected["levels"], strict=True):
        assert (level["candidates"], level["suspicious"]) == (truth["candidates"], truth["suspicious"])
        assert [each["cells"] for each in level["kept"]] == [each["cells"] for each in truth["kept"]]
        for measure in ("probability", "score"):
            wanted = [each[measure] for each in truth["kept"]]
            assert [each[measure] for each in level["kept"]] == pytest.approx(wanted, rel=1e-4, abs=0)
