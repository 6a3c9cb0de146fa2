"""A hierarchy with all that is needed to inspect it, whatever its first layer."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from compfeat_core.compositions.families import heads
from compfeat_core.compositions.hierarchy import Alphabet, Hierarchy, Ref
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.stage import HierarchyStage
from compfeat_core.compositions.validation import Validation
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, named, shown_stages

Which = Literal["distinct", "kept", "suspicious"]
COMMON_COUNT = 3
"""Occurrences for each image."""


@dataclass(frozen=True, eq=False)
class StabilityShares:
    """The result of a later stage that learned how stable a hierarchy is."""

    shares: tuple[np.ndarray, ...]
    """For each level, (n,) by rank: the share of other runs that keep it."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """One stage's hierarchy in a run, with its layer, its held-out scores and its stability."""

    run: Run
    stage: str = "levels"

    def __post_init__(self) -> None:
        self.run.require_coherent(self.stage)

    @property
    def maker(self) -> HierarchyStage:
        """The stage that made it."""
        return cast(HierarchyStage, named(self.stage))

    @property
    def hierarchy(self) -> Hierarchy:
        """What the search found."""
        return self.run.value(self.stage)

    @cached_property
    def validation(self) -> Validation | None:
        """The held-out scores; None if there are none."""
        return self.maker.validation(self.run)

    @cached_property
    def sweep(self) -> StabilityShares | None:
        """None unless these very compositions were swept."""
        later = (self.run.value(stage.name) for stage in shown_stages(self.run) if self.maker in stage.needs)
        return next((result for result in later if isinstance(result, StabilityShares)), None)

    @cached_property
    def stability(self) -> dict[int, np.ndarray] | None:
        """By order, (n,) the share of the sweep's runs that keep each composition."""
        return dict(zip(self.hierarchy.orders, self.sweep.shares, strict=True)) if self.sweep else None

    @cached_property
    def layer(self) -> Layer:
        """The first layer, on every image of the run."""
        return self.maker.layer(self.run)

    def is_stale(self, order: int) -> bool:
        """Whether a level was grown from other parts than are kept now."""
        return self.hierarchy.orders.index(order) >= self.hierarchy.current

    def ranks(
        self, order: int, which: Which = "kept", hide_plain: bool = False, min_stability: float = 0
    ) -> np.ndarray:
        """The ranks (k,) of a level's compositions that pass some filters."""
        level = self.hierarchy.level(order)
        shown = self.distinct(order) if which == "distinct" else level.kept if which == "kept" else level.listed
        if self.stability:
            shown = shown & (self.stability[order] >= min_stability)
        return np.flatnonzero(shown & ~self.hierarchy.plain(order) if hide_plain else shown)

    @property
    def variants(self) -> dict[Ref, Ref]:
        """For each kept composition that is another with plain cells attached, that other one."""
        return find_variants(self.hierarchy)

    def distinct(self, order: int) -> np.ndarray:
        """(n,) bool: those of a level that are kept, and are not plain, probably noise or variants."""
        level = self.hierarchy.level(order)
        distinct = level.kept & ~level.probable_noise & ~self.hierarchy.plain(order)
        distinct[[ref.rank for ref in self.variants if ref.order == order]] = False
        return distinct

    @cached_property
    def default(self) -> Ref | None:
        """What is shown until the user chooses: the longest straight edge that is common, or else the best score."""
        merits: list[tuple[bool, int, float, Ref]] = []
        alphabet = self.hierarchy.alphabet
        for level in self.hierarchy.levels[1:]:
            ranks = level.kept_ranks
            straight = np.count_nonzero(np.ptp(level.cells[ranks], axis=1), axis=1) == 1  # one state, in one line
            length = level.order * (straight & (level.expected_count[ranks] >= COMMON_COUNT * len(self.run.corpus)))
            refs, shaped = (Ref(level.order, rank) for rank in ranks.tolist()), ~alphabet.plain(level.cells[ranks])
            merits += zip(shaped, length, level.score[ranks], refs, strict=True)
        return max(merits)[-1] if merits else None

    def held_out(self, ref: Ref) -> tuple[float, bool] | None:
        """Its score on the held-out images, and whether it holds up; None if it was not tested."""
        if self.validation is None or ref.order == 1:
            return None
        index = self.hierarchy.orders.index(ref.order)
        score = float(self.validation.scores[index][ref.rank])
        return None if np.isnan(score) else (score, bool(self.validation.holds_up[index][ref.rank]))

    def is_doubtful(self, ref: Ref) -> bool:
        """Whether a composition is probably noise, or did not hold up on held-out images."""
        level, held_out = self.hierarchy.level(ref.order), self.held_out(ref)
        return bool(level.probable_noise[ref.rank] or (held_out and not held_out[1]))

    def rival(self, ref: Ref) -> Ref | None:
        """The better-ranked neighbour that pruned it."""
        rank = int(self.hierarchy.level(ref.order).rival[ref.rank])
        return Ref(ref.order, rank) if rank >= 0 else None

    def fate(self, ref: Ref) -> str:
        """One of kept, pruned, too rare and not chosen."""
        level = self.hierarchy.level(ref.order)
        if level.kept[ref.rank]:
            return "kept"
        if level.rival[ref.rank] >= 0:
            return "pruned"
        rare = level.expected_count[ref.rank] < self.hierarchy.settings.min_count
        return "too rare" if rare else "not chosen"

    def find(self, name: str) -> Ref | None:
        """The composition called `name`, as in "4:7"; None if no level lists it."""
        if not (ref := Ref.parse(name)) or ref.order not in self.hierarchy.orders:
            return None
        return ref if self.hierarchy.level(ref.order).listed[ref.rank : ref.rank + 1].any() else None

    def selected(self, names: tuple[str, ...]) -> list[Ref]:
        """The compositions named, or the default one."""
        refs = [self.find(name) for name in names] or [self.default]
        if None in refs:
            missing = f"called {names[refs.index(None)]}; name one as LEVEL:RANK" if names else "to show"
            raise CompfeatError(f"There is no composition {missing}.")
        return [ref for ref in refs if ref]


def shaping_cells(cells: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """(n, order) bool for cells (n, order, 3): those that are not plain, or meet another tone along some side."""
    pictures, (rows, columns, states) = alphabet.pictures, np.moveaxis(cells, 2, 0)
    down, across = (each[:, None, :] - each[:, :, None] for each in (rows, columns))
    shaping = np.ptp(pictures, axis=(1, 2))[states] > 0
    for sides, touch in ((pictures, (down == 1) & (across == 0)), (pictures.mT, (down == 0) & (across == 1))):
        unlike = touch & (sides[:, None, -1] != sides[:, 0]).any(axis=2)[states[:, :, None], states[:, None, :]]
        shaping |= unlike.any(axis=1) | unlike.any(axis=2)
    return shaping


@cached(WeakKeyDictionary(), key=lambda hierarchy: hierarchy, lock=threading.Lock())
def find_variants(hierarchy: Hierarchy) -> dict[Ref, Ref]:
    """For each kept composition that is a variant, the smallest and best one that has the same shaping cells."""
    firsts, variants = dict[bytes, Ref](), {}
    for level in hierarchy.levels:
        ranks = np.flatnonzero(level.kept & ~level.probable_noise & ~hierarchy.plain(level.order))
        shaping = shaping_cells(level.cells[ranks], hierarchy.alphabet)
        sizes, keys = shaping.sum(axis=1), dict[int, bytes]()
        for size in np.unique(sizes).tolist():
            shapes = level.cells[ranks[sizes == size]][shaping[sizes == size]].reshape(-1, size, 3)
            shapes = heads(shapes - shapes.min(axis=1, keepdims=True) * (1, 1, 0), hierarchy.alphabet)
            keys |= dict(zip(ranks[sizes == size].tolist(), map(np.ndarray.tobytes, shapes), strict=True))
        for rank in ranks.tolist():
            if (first := firsts.setdefault(keys[rank], ref := Ref(level.order, rank))) != ref:
                variants[ref] = first
    return variants
