import numpy as np

from tests.invariance.making import saved


def test_reduced_noise_is_not_said_to_hold_compositions(compfeat, tmp_path):
    noise = saved(tmp_path / "noise", np.random.default_rng(0).integers(0, 256, (4, 500, 500), np.uint8))
    data = compfeat("run", noise, "--patches", "thesis", "--levels", 2, "--json").data
    assert data["findings"]["levels"].startswith("No composition stands out from chance")


def test_noise_gives_no_finding(compfeat, tmp_path):
    noise = saved(tmp_path / "noise", np.random.default_rng(0).integers(0, 256, (20, 60, 60), np.uint8))
    levels = compfeat("run", noise, "--cuts", 3, "--levels", 3, "--json").data["levels"]
    assert not levels[0]["kept"] and "shuffled images" in levels[0]["why_empty"]
    slow = compfeat("gray", "slow", noise, "--gray-patches", 2000, "--slow-dimensions", 10, "--json").data["gray"][
        "slow"
    ]
    assert slow["finding"] is False and "modulation_noise" in slow["measures"]
