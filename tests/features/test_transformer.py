import pickle
import zlib

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

import compfeat_core as compfeat
from tests.images.pictures import text_page
from tests.invariance.making import scene

X = np.array([scene((48, 48), seed, (1.5, 5) if seed % 2 else (5, 1.5)) for seed in range(12)])
Y = np.arange(12) % 2
QUICK = {"scales": 1, "cuts": 1, "arrangements": 10, "patches": "thesis"}


def test_it_works_in_a_pipeline_and_a_grid_search():
    steps = [("features", compfeat.FeatureTransformer(**QUICK)), ("scale", StandardScaler())]
    grid = {"features__bands": [1, 2], "features__symmetry": [["mirror"], ["turn"]]}
    search = GridSearchCV(Pipeline([*steps, ("ridge", RidgeClassifier())]), grid, cv=[np.split(np.arange(12), 2)])
    search.fit(X, Y)
    assert search.best_score_ == 1 and search.best_params_["features__symmetry"] == ["mirror"]
    assert pickle.loads(pickle.dumps(search)).predict(X[:4]).tolist() == [0, 1, 0, 1]


def test_it_gives_the_matrix_of_the_other_doors_for_arrays_and_flat_rows():
    transformer = clone(compfeat.FeatureTransformer(**QUICK).set_params(bands=2))
    with pytest.raises(NotFittedError):
        transformer.transform(X)
    matrix = compfeat.feature_matrix(compfeat.learn(X, "mixture", kind="recognition", bands=2, **QUICK))
    np.testing.assert_array_equal(transformer.fit_transform(X), matrix.features)
    np.testing.assert_array_equal(transformer.transform(X.reshape(12, -1)[::-1]), matrix.features[::-1])
    assert tuple(transformer.get_feature_names_out()) == matrix.columns
    with pytest.raises(ValueError, match="bends"):
        transformer.set_params(bends=2)


def test_each_item_gets_its_own_row(grains):
    files = sorted(grains.glob("*/*.png"))
    transformer = compfeat.FeatureTransformer(**QUICK).fit(files)
    every = transformer.transform(np.array(files, str))
    np.testing.assert_array_equal(transformer.transform([files[n] for n in (9, 2, 9, 0)]), every[[9, 2, 9, 0]])
    with pytest.warns(UserWarning, match="1 of the images.*blank"):
        rows = transformer.transform([X[0], np.zeros((48, 48), np.uint8), X[1]])
    np.testing.assert_array_equal(rows[[0, 2]], transformer.transform(X[:2]))
    assert not rows[1].any()
    with pytest.warns(UserWarning, match="2 of the images"):  # too small to open
        after = transformer.transform([X[0, :2, :2], X[1, :2, :2], X[0], X[1]])
    np.testing.assert_array_equal(after, rows[[1, 1, 0, 2]])
    with pytest.raises(compfeat.CompfeatError, match="one image"):
        transformer.transform([grains])


def page_of(em):
    return np.pad(text_page(em), ((0, 680), (0, 1100)), constant_values=255)[:680, :1100]


@pytest.mark.parametrize("source", ["compositions", "vocabulary"])
def test_a_pages_row_does_not_depend_on_its_batch(source):
    small, large = page_of(30), page_of(44)
    transformer = compfeat.FeatureTransformer("typeset", levels=2, features_from=source, max_entries=50)
    (learned,) = transformer.fit_transform([small])
    together = transformer.transform([small, large, large])
    np.testing.assert_array_equal(together[0], learned)
    np.testing.assert_array_equal(together[1], transformer.transform([small, large, small])[1])
    np.testing.assert_array_equal(compfeat.feature_matrix(transformer.run_, [small, large, large]).features, together)


def test_a_lone_blank_image_gives_zeros():
    transformer = compfeat.FeatureTransformer(**QUICK).fit(X)
    with pytest.warns(UserWarning, match="blank"):
        rows = transformer.transform([np.zeros((48, 48), np.uint8)])
    assert rows.shape == transformer.transform(X[:1]).shape and not rows.any()


class OfTables(compfeat.FeatureTransformer):
    """scikit-learn's checks give tables of a few columns, so each row seeds an image."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string, tags.input_tags.allow_nan = True, False, False
        return tags

    def _images(self, X, reset):
        return [scene((12, 12), zlib.crc32(row.tobytes())) for row in validate_data(self, X, reset=reset)]

    def fit(self, X, y=None):
        return super().fit(self._images(X, reset=True))

    def transform(self, X):
        check_is_fitted(self)
        return super().transform(self._images(X, reset=False))

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(compfeat.FeatureTransformer())
    check_estimator(compfeat.ImageClassifier())
    check_estimator(OfTables("natural", 1, patches="thesis", em="online", features_from="arrangements", arrangements=2))
