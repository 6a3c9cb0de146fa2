"""Whether a loaded run's arrays fit together. The kernels index with them and check no bounds."""

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.experiment.run import Run
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches


def check_run(run: Run) -> None:
    """Raises ValueError, naming what does not fit."""
    learned = [run.learned.mixture, run.learned.hierarchy] if run.learned else []
    for value in [*(result.value for result in run.results.values()), *learned]:
        if isinstance(value, Corpus):
            _check_corpus(value)
        elif isinstance(value, Patches | Mixture):
            _array("patch counts", value.counts, (value.format.count,), "iu", 0)
            _array("representatives", value.representatives, (-1,), "iu", 0, value.format.count - 1)
        if isinstance(value, Mixture):
            _check_mixture(value)
        elif isinstance(value, Hierarchy):
            _check_hierarchy(value)
    if run.coherent("split"):
        _array("held-out images", run.split.held_out, (len(run.corpus),), "b")
    if run.coherent("levels"):
        _require("states", np.array_equal(run.hierarchy.alphabet.labels, run.mixture.representatives))
    if run.validation:
        tests = zip(run.hierarchy.levels, run.validation.scores, run.validation.holds_up, strict=True)
        for level, scores, holds_up in tests:
            _array("held-out scores", scores, (len(level),), "f")
            _array("held-out scores", holds_up, (len(level),), "b")


def _check_corpus(corpus: Corpus) -> None:
    count = len(corpus)
    _require("sources", count == len(corpus.paths) == len(corpus.hashes) and corpus.gray_levels in (2, 3))
    _array("pages", corpus.pages, (count,), "iu", 0)
    _array("image sizes", corpus.shapes, (count, 2), "iu", 1, 2**30)
    _array("image boxes", corpus.boxes, (count, 4), "iu", 0)
    for shard, starts in zip(corpus.shards, corpus.byte_starts, strict=True):
        _require("pixels", shard.dtype == np.uint8 and shard.shape == (starts[-1],))


def _check_mixture(mixture: Mixture) -> None:
    records, history = len(mixture.steps), mixture.history
    _array("EM steps", mixture.steps, (max(records, 1),), "iu", 0)
    _array("likelihoods", mixture.log_likelihood, (records,), "f")
    _array("mixture weights", history.p, (records, len(mixture.representatives) + 1), "f", 0)
    _array("noise rates", history.alpha, (records,), "f", 0, 1)
    _array("background rates", history.background, (records, mixture.format.gray_levels), "f", 0, 1)


def _check_hierarchy(hierarchy: Hierarchy) -> None:
    pictures, orders = hierarchy.alphabet.pictures, hierarchy.orders
    _require("levels", orders[:1] == [1] and orders == sorted(set(orders)) and 0 < hierarchy.current <= len(orders))
    states = len(hierarchy.levels[0])
    _array("states", hierarchy.alphabet.labels, (states,), "iu")
    _array("states", pictures, (states, pictures.shape[-1], pictures.shape[-1]), "f")
    lower: dict[int, int] = {}
    for level in hierarchy.levels:
        _check_level(level, states, lower)
        lower[level.order] = len(level)


def _check_level(level: Level, states: int, lower: dict[int, int]) -> None:
    """`lower` gives the size of each lower level, by order."""
    count, order, name = len(level), level.order, f"compositions of order {level.order}"
    _array(name, level.cells, (count, order, 3), "iu", 0, np.array([order - 1, order - 1, states - 1]))
    for numbers in (level.probability, level.chance, level.score, level.distance):
        _array(name, numbers, (count,), "f")
    _array(name, level.positions, (count,), "iuf", 0)
    _array(name, level.kept, (count,), "b")
    _array(name, level.rival, (count,), "i", -1, count - 1)
    _array(name, level.parts, (count, 2 if lower else 0, 4), "iu", 0)
    _array(name, level.parts[:, :, 2:], (count, -1, 2), "iu", 0, order - 1)
    _array(name, level.offered, (-1, 2), "iu", 0)
    for orders, ranks in (level.parts[:, :, :2].reshape(-1, 2).T, level.offered.T):
        found = sum(np.count_nonzero((orders == each) & (ranks < size)) for each, size in lower.items())
        _require(name, found == len(orders))
    if level.firing:
        _array(name, level.firing.links, (len(level.firing.similarity), 2), "iu", 0, count - 1)


def _array(
    name: str,
    array: np.ndarray,
    shape: tuple[int, ...],
    kinds: str,
    low: float = -np.inf,
    high: float | np.ndarray = np.inf,
) -> None:
    """−1 in `shape` is any length; `kinds` are those of NumPy's dtypes."""
    fits = array.ndim == len(shape) and all(wanted in (-1, got) for wanted, got in zip(shape, array.shape, strict=True))
    typed = array.dtype.kind in kinds
    _require(name, fits and typed and bool((np.isfinite(array) & (low <= array) & (array <= high)).all()))


def _require(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")
