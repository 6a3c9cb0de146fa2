"""Sparse codes: the coefficients a that minimize ½‖x − aD‖² + penalty·‖a‖₁, and the atoms D that make that least."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.runtime.job import Job, blocks

BLOCK = 256
BATCH = 4 * BLOCK
CHECK_EVERY = 10
MAX_ITERATIONS = 1000
LEARNING_ITERATIONS = 20
"""Atoms learn as well from rough codes as from exact ones."""
FORGETTING = 30
"""At first batch t weighs as t to this power, so that early codes fade; later ones are averaged, to remove noise."""


@dataclass(frozen=True, eq=False)
class Lasso:
    atoms: np.ndarray
    """(atoms, dimensions) float32, each of length 1."""
    penalty: float
    nonnegative: bool = False

    @cached_property
    def rate(self) -> float:
        """The longest step that is safe for every patch."""
        return float(1 / np.linalg.eigvalsh(self.atoms.T @ self.atoms)[-1])

    def encode(self, data: np.ndarray, tolerance: float = 1e-3, iterations: int = MAX_ITERATIONS) -> np.ndarray:
        """(n, atoms) by Beck and Teboulle's FISTA, until the cost is provably within `tolerance` of its least."""
        stepped, threshold = self.rate * self.atoms.T, self.rate * self.penalty
        codes = ahead = np.zeros((len(data), len(self.atoms)), data.dtype)
        for iteration in range(1, iterations + 1):
            fresh = (data - ahead @ self.atoms) @ stepped
            fresh += ahead
            fresh -= np.clip(fresh, -np.inf if self.nonnegative else -threshold, threshold)
            ahead = fresh - codes
            ahead *= min((iteration - 1) / (iteration + 2), 0.85)  # capped, or it rings around the answer
            ahead += fresh
            codes = fresh
            if tolerance and iteration % CHECK_EVERY == 0 and self.gap(data, codes) <= tolerance:
                break
        return codes

    def cost(self, data: np.ndarray, codes: np.ndarray) -> float:
        """Summed over the patches."""
        errors = np.square(data - codes @ self.atoms).sum(dtype=np.float64)
        return float(errors / 2 + self.penalty * np.abs(codes).sum(dtype=np.float64))

    def gap(self, data: np.ndarray, codes: np.ndarray) -> float:
        """The share by which the cost can at most be above its least, by duality."""
        residuals = data - codes @ self.atoms
        pulls = residuals @ self.atoms.T
        largest = (pulls if self.nonnegative else np.abs(pulls)).max(axis=1, keepdims=True)
        dual = residuals * (self.penalty / np.maximum(largest, self.penalty))
        cost = self.cost(data, codes)
        return float(cost - (dual * (data - dual / 2)).sum(dtype=np.float64)) / cost if cost else 0.0


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Float32 `rows` (..., d), each scaled to length 1."""
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def learn_atoms(
    start: Lasso, data: np.ndarray, steps: int, rng: np.random.Generator, job: Job, *, positive: bool = False
) -> Iterator[tuple[Lasso, float]]:
    """After each batch, the atoms and that batch's mean cost: Mairal, Bach, Ponce and Sapiro's online learning.

    `positive` keeps every atom's weights at 0 or above.
    """
    lasso = start
    together, explained = np.zeros((len(start.atoms),) * 2, np.float32), np.zeros_like(start.atoms)

    def code(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        codes = lasso.encode(batch, 0, LEARNING_ITERATIONS)
        return codes.T @ codes, codes.T @ batch, lasso.cost(batch, codes)

    for step in range(1, steps + 1):
        batch = data[rng.integers(len(data), size=BATCH)]
        parts = list(job.map(code, [batch[block] for block in blocks(BATCH, BLOCK)]))
        memory = (1 - 1 / step) ** (1 + FORGETTING * min(1, 1.5 * (1 - step / steps)))
        together = memory * together + sum(part[0] for part in parts)
        explained = memory * explained + sum(part[1] for part in parts)
        atoms = lasso.atoms.copy()
        for atom, use in enumerate(together.diagonal().tolist()):
            if use > 1e-6:
                moved = atoms[atom] + (explained[atom] - together[atom] @ atoms) / use
                moved = np.maximum(moved, 0) if positive else moved
                if length := np.sqrt(moved @ moved):
                    atoms[atom] = moved / length
        lasso = Lasso(atoms, start.penalty, start.nonnegative)
        yield lasso, sum(part[2] for part in parts) / BATCH
