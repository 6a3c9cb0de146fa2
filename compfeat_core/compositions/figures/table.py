"""Every composition of a hierarchy as columns, to sort and filter."""

import re
from collections.abc import Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import ClassVar

import numpy as np

from compfeat_core.compositions.hierarchy import NOISE_COUNT, Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.errors import CompfeatError
from compfeat_core.text import format_number

COMPARISONS = {"<=": le, ">=": ge, "!=": ne, "<": lt, ">": gt, "=": eq}
CONDITION = re.compile(
    r"\s*([a-z-]+)\s*(<=|>=|!=|<|>|=)=?\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:,|and\b)?\s*"
)


class CompositionColumns:
    """An array for each heading, with a row for each suspicious composition above level 1."""

    GROUPS: ClassVar = ("All suspicious", "Kept", "Dropped", "Not noise")

    def __init__(self, result: SearchResult) -> None:
        self.result, levels = result, result.hierarchy.levels
        columns: dict[str, Sequence[np.ndarray]] = {
            "level": [np.full(len(level), level.order) for level in levels],
            "rank": [np.arange(1, len(level) + 1) for level in levels],
            "status": [~level.kept for level in levels],
            "score": [level.score for level in levels],
            "probability": [level.probability for level in levels],
            "chance": [level.chance for level in levels],
            "count": [level.expected_count for level in levels],
        }
        if result.validation:
            columns["held-out"] = result.validation.scores
        if result.sweep:
            columns["stability"] = result.sweep.shares
        listed = np.concatenate([level.listed & (level.order > 1) for level in levels])
        self.columns = {heading: np.concatenate(arrays)[listed] for heading, arrays in columns.items()}
        self.headings = list(self.columns)

    def __len__(self) -> int:
        return len(self.columns["level"])

    def ref(self, row: int) -> Ref:
        """The composition of a row."""
        return Ref(int(self.columns["level"][row]), int(self.columns["rank"][row]) - 1)

    def row_of(self, ref: Ref) -> int:
        """−1 for a state."""
        return int(self.columns["level"].searchsorted(ref.order)) + ref.rank if ref.order > 1 else -1

    def text(self, row: int, heading: str) -> str:
        """One cell of the table."""
        return self.result.fate(self.ref(row)) if heading == "status" else format_number(self.columns[heading][row])

    def rows(self, group: str, query: str, by: str, descending: bool) -> np.ndarray:
        """The rows of one of GROUPS that meet a query such as "level = 4, count >= 5", sorted by a column."""
        dropped = self.columns["status"]
        groups = (np.ones(len(self), bool), ~dropped, dropped, self.columns["count"] >= NOISE_COUNT)
        chosen, query = groups[self.GROUPS.index(group)], query.lower().replace("order", "level").strip()
        if CONDITION.sub("", query):
            raise CompfeatError("Write it like: count >= 5")
        for name, comparison, number in CONDITION.findall(query):
            if name not in self.columns:
                raise CompfeatError(f"There is no column “{name[:20]}”")
            chosen = chosen & COMPARISONS[comparison](self.columns[name], float(number))
        rows = np.flatnonzero(chosen)
        values = self.columns[by][rows].astype(float)
        return rows[np.argsort(-values if descending else values, kind="stable")]
