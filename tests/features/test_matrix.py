import csv

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.ndimage import maximum_filter
from scipy.signal import correlate2d

import compfeat_core as compfeat
from compfeat_core.images.corpus import BinaryView
from tests.invariance.making import EVERY, copies, learned, saved, scene


@pytest.fixture(scope="module")
def run(grains):
    return learned(grains).changed(features_from="compositions")


def test_columns_are_named_for_the_kept_compositions_in_each_band(run):
    matrix, banded = compfeat.feature_matrix(run), compfeat.feature_matrix(run, bands=2)
    kept = [f"composition {level.order}:{rank + 1}" for level in run.hierarchy.levels for rank in level.kept_ranks]
    assert matrix.columns == tuple(kept) and matrix.features.shape == (12, len(kept))
    assert banded.columns == tuple(f"{name} band={band}" for band in (1, 2) for name in kept)
    assert matrix.images == run.corpus.names and matrix.groups == ("lying",) * 6 + ("upright",) * 6


@pytest.mark.parametrize("source", ["best", "compositions", "arrangements"])
def test_other_images_get_the_same_columns_and_values(run, grains, source):
    own = compfeat.feature_matrix(run, features_from=source)
    for images in (grains / "upright", [scene((50, 64), seed, (5, 1.5)) for seed in range(6, 12)]):
        other = compfeat.feature_matrix(run, images, features_from=source)
        assert other.columns == own.columns
        np.testing.assert_array_equal(other.features, own.features[6:])


@pytest.mark.parametrize(
    "settings", [{}, {"scales": 2, "slack": 1, "threshold": "local"}, {"kind": "recognition", "slack": 1}]
)
def test_an_image_and_all_its_poses_have_the_same_features(grains, tmp_path, settings):
    run, image = learned(grains, symmetry=EVERY, **{"features_from": "compositions"} | settings), scene((101, 131), 20)
    poses = compfeat.feature_matrix(run, saved(tmp_path / "poses", copies(image)), bands=1).features
    np.testing.assert_allclose(poses, np.tile(poses[0], (16, 1)), rtol=1e-4, atol=1e-7)
    shifted, other = compfeat.feature_matrix(run, [image[1:, 1:], scene((101, 131), 21, (1, 1.5))], bands=1).features
    assert np.linalg.norm(shifted - poses[0]) < np.linalg.norm(other - poses[0]) / 5


@pytest.mark.parametrize("slack", [0, 2])
def test_arrangements_are_counted_as_their_names_say(grains, slack):
    run, image = learned(grains, scales=2, slack=slack), scene((45, 197), 3)
    settings = {"features_from": "arrangements", "arrangements": 40, "separate_views": True, "bands": 2}
    matrix, corpus = compfeat.feature_matrix(run, [image], **settings), learned([image], scales=2).corpus
    codes = run.mixture.representatives
    assert len(matrix.columns) == 2 * 2 * (11 + 3 * 40)
    for name, rate in list(zip(matrix.columns, matrix.features[0], strict=True))[::3]:
        drawn, scale, band = name.removeprefix("patches ").rsplit(" ", 2)
        windows = run.mixture.format.windows(corpus.pixels(0, BinaryView(scale == "scale=1/2")))
        changes = np.bitwise_count(windows[..., None] ^ codes)
        first, second = np.moveaxis(np.sort(changes)[..., :2], 2, 0)
        labels = np.where((first <= 2) & (first < second), codes[changes.argmin(axis=2)].astype(str), "x")
        grid = np.array([row.split() for row in drawn.split("/")])
        rows, columns = np.subtract(labels.shape, 3 * (np.array(grid.shape) - 1))
        marks = [
            maximum_filter(labels == grid[r, c], 2 * slack + 1)[3 * r :, 3 * c :][:rows, :columns]
            for r, c in np.argwhere(grid != ".")
        ]
        assert rate == pytest.approx(np.split(np.all(marks, 0), [len(labels) // 2])[band == "band=2"].mean())


def test_a_gray_model_alone_gives_its_units_mean_responses(grains):
    small = {"gray_patches": 500, "gray_patch_size": 6, "gray_dimensions": 8, "gray_steps": 3}
    run = compfeat.learn(grains, "gray-ica", **small)
    matrix, gray = compfeat.feature_matrix(run), scene((50, 64), 0, (1.5, 5)) / 255
    responses = [correlate2d(gray, unit, "valid")[::2, ::2] for unit in run.gray("ica").filters]
    assert matrix.columns[0] == "ica unit 1"
    np.testing.assert_allclose(matrix.features[0], np.abs(responses).mean(axis=(1, 2)), rtol=1e-3)


def test_a_vocabulary_gives_its_entries_rates_on_any_pages():
    random, pages = np.random.default_rng(0), np.full((2, 100, 200), 255, np.uint8)
    for page, top, left in np.ndindex(2, 6, 12):
        letter = pages[page, 6 + 15 * top :, 6 + 15 * left :][:9, :8]
        letter[:, :2], letter[(0, 1) if random.random() < 0.1 + 0.8 * page else (7, 8), :] = 0, 0
    run = compfeat.learn(list(pages), "vocabulary", max_entries=60, vocabulary_rounds=3)
    matrix, spelling = compfeat.feature_matrix(run), [len(run.vocabulary.occurrences(page)) for page in (0, 1)]
    np.testing.assert_allclose(spelling @ matrix.features, [entry.count for entry in run.vocabulary.entries], rtol=1e-5)
    np.testing.assert_array_equal(compfeat.feature_matrix(run, [pages[1]]).features, matrix.features[1:])


def test_the_three_formats_hold_the_same_matrix(run, tmp_path):
    images, groups = [scene((40, 40), seed) for seed in (1, 2)], ["=a, b", "é"]
    for suffix in ("npz", "csv", "mat", "npz"):
        matrix = compfeat.feature_matrix(run, images, groups=groups, out=tmp_path / f"x.{suffix}")
    with np.load(tmp_path / "x.npz") as arrays:
        np.testing.assert_array_equal(arrays["features"], matrix.features)
        assert (arrays["groups"].tolist(), tuple(arrays["columns"])) == (groups, matrix.columns)
        assert tuple(arrays["images"]) == matrix.images
    variables = loadmat(tmp_path / "x.mat", squeeze_me=True)
    np.testing.assert_array_equal(variables["features"], matrix.features)
    assert (variables["groups"].tolist(), tuple(variables["columns"])) == (groups, matrix.columns)
    heading, *rows = csv.reader((tmp_path / "x.csv").read_text("utf-8-sig").splitlines())
    assert heading == ["image", "group", *matrix.columns] and [row[1] for row in rows] == ["'=a, b", "é"]
    np.testing.assert_allclose(np.array([row[2:] for row in rows], float), matrix.features, rtol=1e-6)


def test_what_cannot_be_done_is_refused_and_costs_no_file(run, tmp_path):
    np.savez(source := tmp_path / "set.npz", images=[scene((40, 40), seed) for seed in (1, 2)])
    before = source.read_bytes()
    for keywords, cause in [
        ({"out": tmp_path / "x.txt"}, r"\.npz, \.csv or \.mat"),
        ({"images": source, "out": source}, "not replaced"),
        ({"scales": 2}, "belongs to learning"),
        ({"bands": 0}, "Bands must lie between"),
        ({"exclude": ["a"]}, "other images"),
    ]:
        with pytest.raises(compfeat.CompfeatError, match=cause):
            compfeat.feature_matrix(run, **keywords)
    assert source.read_bytes() == before
