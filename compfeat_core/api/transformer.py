"""Features and classes as scikit-learn estimators. Only this module needs scikit-learn."""

import math
import os
import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from compfeat_core.api.classify import classify
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.load import AllSkipped
from compfeat_core.images.runs import applied_run, new_run
from compfeat_core.pipeline import Run, Settings
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.matrix import FeatureMatrix, compute_matrix, load_other_images, run_for_other_images
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings


class _OfImages(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        accepts = tags.input_tags  # images, and not any table of numbers
        accepts.two_d_array, accepts.three_d_array, accepts.string, accepts.allow_nan = False, True, True, True
        return tags


class FeatureTransformer(TransformerMixin, _OfImages):
    """Learns from images, and turns each into a row of features, which depends on no other image in X.

    X is a list of image files or of arrays, or one array (images, height, width), with or without a last axis of
    colours; flat rows are taken for squares. Its parameters are `kind`, `threads`, and any setting of `learn`.
    """

    def __init__(self, kind: str = "recognition", threads: int = 0, **settings: Any) -> None:
        self.kind, self.threads, self._settings = kind, threads, settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._settings

    def set_params(self, **params: Any) -> Self:
        settings = {name: params.pop(name) for name in Settings.declared() if name in params and name != "kind"}
        self._settings = self._settings | settings
        return super().set_params(**params)

    def fit(self, X: Any, y: Any = None) -> Self:
        """The labels are not looked at."""
        run = new_run(_listed(X), kind=self.kind, **self._settings)
        self.run_: Run = run.compute(SOURCE_STAGES[run.settings.only(FeatureSettings).source], job=self._job())
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(images, columns) float32. An image that cannot be used, such as a blank one, gives zeros and a warning."""
        check_is_fitted(self)
        images = _listed(X)
        try:
            corpus = load_other_images(
                run_for_other_images(self.run_, images, {"sequences": False}), self.run_, self._job()
            )
        except AllSkipped as error:
            warnings.warn(f"Zeros stand for {len(images):,} of the images. {error}", stacklevel=3)
            return np.zeros((len(images), len(self.get_feature_names_out())), np.float32)
        return self._rows(images, corpus)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """As `fit` and then `transform`. Only images that bore on each other in learning are read again."""
        made = self.fit(X).run_.settings
        if made.stroke_width or made.threshold == "sauvola" or made.sequences or made.features_from == "vocabulary":
            return self.transform(X)
        return self._rows(_listed(X), self.run_.corpus)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self._matrix(self.run_.corpus.subset([0])).columns, object)

    def _rows(self, images: list[Any], corpus: Corpus) -> np.ndarray:
        """In the order given, whatever order they were loaded in."""
        rows = _places(images, corpus)
        features = self._matrix(corpus).features[rows]
        features[rows < 0] = 0
        if (rows < 0).any():
            reasons = "; ".join(f"{each.name} ({each.reason})" for each in corpus.skipped[:3])
            warnings.warn(f"Zeros stand for {(rows < 0).sum():,} of the images: {reasons}.", stacklevel=3)
        return features

    def _matrix(self, corpus: Corpus) -> FeatureMatrix:
        return compute_matrix(self.run_, corpus, self.run_.settings.only(FeatureSettings), self._job())

    def _job(self) -> Job:
        return Job(threads=self.threads)


class ImageClassifier(ClassifierMixin, _OfImages):
    """What `classify` does. X is as for `FeatureTransformer`. An image whose y is −1, None or "" is unlabelled.

    After `fit`, `run_` is the run, which can be saved, drawn and explained.
    """

    def __init__(self, whole_size: int = 0, seed: int = 0, threads: int = 0) -> None:
        self.whole_size, self.seed, self.threads = whole_size, seed, threads

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from all the images, and fit the labelled ones."""
        images, job, labels = _listed(X), Job(threads=self.threads), list(y)
        if len(labels) != len(images):
            raise CompfeatError(f"There are {len(images):,} images and {len(labels):,} labels.")
        run = new_run(images, sequences=False, whole_size=self.whole_size, seed=self.seed).compute("images", job=job)
        given = {
            row: label
            for row, label in zip(_places(images, run.corpus).tolist(), labels, strict=True)
            if row >= 0 and label == label and label not in (-1, "-1", None, "")
        }
        self.classes_, numbers = np.unique(list(given.values()), return_inverse=True)
        if len(self.classes_) < 2:
            raise CompfeatError("Classifying needs two classes or more, and a y of −1, None or “” is no class.")
        named = dict(zip(given, map(str, numbers), strict=True))
        self.run_: Run = classify(run, labels=[named.get(row, "") for row in range(len(run.corpus))], job=job)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(images, classes). For an image that cannot be used, such as a blank one, they are all alike."""
        check_is_fitted(self)
        images = _listed(X)
        probabilities = np.full((len(images), len(self.classes_)), 1 / len(self.classes_))
        with suppress(AllSkipped):
            run = applied_run(self.run_, images).compute("classes", job=Job(threads=self.threads))
            rows = _places(images, run.corpus)
            probabilities[rows >= 0] = run.classes.probabilities[rows[rows >= 0]]
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """(images,) the likeliest class of each."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _places(images: list[Any], corpus: Corpus) -> np.ndarray:
    """(images,) where each is in the corpus, or −1 if it was skipped."""
    if corpus.arrays:
        keys, wanted = corpus.names, [f"image {number}" for number in range(1, len(images) + 1)]
    else:
        keys, wanted = corpus.paths, [new_run(image).paths[0] for image in images]
    row_of = {key: row for row, key in enumerate(keys)}
    if row_of.keys() - set(wanted) or (corpus.pages.any() and not corpus.arrays):
        raise CompfeatError("Each item must be one image, and not a folder, a stack or a file of several.")
    return np.array([row_of.get(key, -1) for key in wanted])


def _listed(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike) or not hasattr(X, "__len__") or issparse(X) or not len(X):
        raise CompfeatError("Give a list of images: files, or arrays.")
    if getattr(X, "ndim", 0) != 2:
        return list(X)
    side = math.isqrt(X.shape[1])
    if side**2 != X.shape[1]:
        raise CompfeatError(f"Rows of {X.shape[1]:,} pixels are not squares: reshape them to (images, height, width).")
    return list(np.asarray(X).reshape(-1, side, side))
