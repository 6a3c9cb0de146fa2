import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import compfeat_core as compfeat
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
    with pytest.raises(compfeat.CompfeatError, match="one image"):
        transformer.transform([grains])
