import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from compfeat_core.tasks.features import image_map
from compfeat_core.tasks.features.image_map import map_images
from tests.making import JOB

RANDOM = np.random.default_rng(0)
GROUPS, EACH_ALONE = np.arange(120) % 3, np.arange(120)
NOISE = RANDOM.random((120, 60), np.float32)
PLANTED = NOISE + 0.6 * (np.arange(60) % 3 == GROUPS[:, None]).astype(np.float32)


def test_the_map_and_the_neighbours_are_those_of_scikit_learn():
    found, roots = map_images(PLANTED, GROUPS, EACH_ALONE, JOB), scale(np.sqrt(PLANTED, dtype=float))
    components = PCA(2).fit(roots)
    np.testing.assert_allclose(found.variance, components.explained_variance_ratio_, rtol=1e-4)
    np.testing.assert_allclose(abs(found.places), abs(components.transform(roots)) / 60**0.5, atol=1e-3)
    nearest = NearestNeighbors(n_neighbors=3, metric="cosine").fit(roots).kneighbors(return_distance=False)
    np.testing.assert_array_equal(found.neighbours[:, :3], nearest)


def test_planted_groups_are_told_apart_and_noise_is_not():
    assert map_images(PLANTED, GROUPS, EACH_ALONE, JOB).accuracy > 0.95
    assert 0.15 < map_images(NOISE, GROUPS, EACH_ALONE, JOB).accuracy < 0.45


def test_near_copies_in_one_unit_do_not_test_each_other():
    units = np.arange(120) // 4
    copies = NOISE[units] + 0.01 * NOISE
    assert map_images(copies, units % 3, EACH_ALONE, JOB).accuracy > 0.95
    assert map_images(copies, units % 3, units, JOB).accuracy < 0.55


def test_too_little_gives_no_accuracy():
    for count, groups in [(1, [0]), (2, [0, 1]), (3, [0, 0, 0]), (3, [0, 0, 1])]:
        found = map_images(NOISE[:count], np.array(groups), np.arange(count), JOB)
        assert found.accuracy is None and found.neighbours.shape == (count, count - 1)
        assert np.isfinite(found.places).all()


def test_many_images_are_sampled_from_every_group(monkeypatch):
    monkeypatch.setattr(image_map, "MAX_MAPPED", 41)
    found = map_images(PLANTED, np.where(EACH_ALONE < 3, 3, GROUPS), EACH_ALONE, JOB)
    assert np.isin(found.neighbours, found.images).all()
    assert found.confusion.sum(axis=1).tolist() == [13, 13, 13, 2]


def test_random_labels_do_not_beat_chance_and_planted_ones_do():
    random, labels = np.random.default_rng(1), np.arange(10) % 2
    found = [map_images(random.random((10, 30)), labels, np.arange(10), JOB) for _ in range(60)]
    assert sum(each.accuracy >= 0.7 for each in found) > 8 and sum(each.beats_chance for each in found) <= 2
    assert map_images(PLANTED, GROUPS, EACH_ALONE, JOB).beats_chance


def test_copies_do_not_narrow_the_interval():
    once = map_images(PLANTED[:30], GROUPS[:30], EACH_ALONE[:30], JOB)
    again = map_images(*(each[:30].repeat(4, axis=0) for each in (PLANTED, GROUPS, EACH_ALONE)), JOB)
    assert np.ptp(again.interval) > 0.8 * np.ptp(once.interval)


def test_a_lone_image_and_unlabelled_ones_leave_the_rest_tested():
    found = map_images(PLANTED, np.r_[0, -1, -1, GROUPS[3:] + 1], EACH_ALONE, JOB)
    assert (found.untested, found.confusion.sum(axis=1).tolist(), found.beats_chance) == ((0,), [39] * 3, True)
