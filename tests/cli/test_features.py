import numpy as np

import compfeat_core
from tests.invariance.making import saved as saved_images
from tests.invariance.making import scene


def test_features_of_an_experiments_own_images_and_of_others(compfeat, images, tmp_path):
    path, out = tmp_path / "f.compfeat", tmp_path / "x.npz"
    assert compfeat("run", images, "--kind", "recognition", "--out", path).status == 0
    assert "Wrote" in compfeat("features", path, "--out", out).out
    with np.load(out) as own:
        np.testing.assert_array_equal(own["features"], compfeat_core.feature_matrix(compfeat_core.load(path)).features)
        columns = len(own["columns"])
    others = [saved_images(tmp_path / name, [scene((41, 52))]) for name in "ab"]
    data = compfeat("features", path, others[0], "--bands", 1, others[1], "--out", out, "--json").data
    assert [image["group"] for image in data["images"]] == ["a", "b"] and 3 * len(data["columns"]) == columns
    assert ".npz, .csv or .mat" in compfeat("features", path, "--out", tmp_path / "x.png").refusal


def test_map_says_how_well_groups_are_told_apart(compfeat, tmp_path):
    lying = [scene((50, 50), seed, (1.5, 5)) for seed in range(5)]
    folders = saved_images(tmp_path / "lying", lying), saved_images(tmp_path / "upright", [each.T for each in lying])
    found = compfeat("map", *folders, "--json", "--out", tmp_path / "m.compfeat").data["map"]
    assert (found["accuracy"], found["confusion"], found["groups"]) == (1, [[5, 0], [0, 5]], ["lying", "upright"])
    assert found["images"][0]["neighbours"][0].startswith("lying/")
    assert "accuracy of 100.0% (" in compfeat("show", tmp_path / "m.compfeat").out
