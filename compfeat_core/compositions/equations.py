"""The equations of Harrison (2005, section 3.5). Those of the patches, 1 to 4, are in `patches`."""

import numpy as np

from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.compositions.settings import SparsenSettings

ROUNDING = 1e-6
"""Float32 sums cannot tell a probability from a chance this close to it, relatively."""
TINY = 1e-300


def log_activation(logs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The logarithm of the product inside equation 7, for cells (order, 3), at each corner where they fit.

    `logs` (..., states, rows, columns) are the states' log activations. The kernels of `engine` restate this for speed.
    """
    rows, columns = np.maximum(logs.shape[-2:] - cells[:, :2].max(axis=0), 0)
    total = np.zeros((*logs.shape[:-3], rows, columns), logs.dtype)
    for row, column, state in cells.tolist():
        total += logs[..., state, row : row + rows, column : column + columns]
    return total


def probability_of(counts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Equation 7, which is equation 3 for one cell and equation 5 for two; 0 for a composition that fits nowhere.

    A count is the product of the cells' activations, summed over the positions at which they fit: `engine` makes it.
    """
    return counts / np.maximum(positions, 1)


def chance_of(probabilities: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(n,) what independence predicts for parts (n, 2), which index the probabilities."""
    return probabilities[parts].prod(axis=1)


def is_suspicious(probability: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Equation 10, which is equation 6 for two cells. As in section 3.5.1, any excess over chance is enough."""
    return (chance > 0) & (probability > chance * (1 + ROUNDING))


def score_of(probability: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The r of section 3.5.2: probability · log2(probability / chance), and 0 for what never occurs."""
    occurs = (probability > 0) & (chance > 0)
    return probability * np.log2(np.divide(probability, chance, out=np.ones_like(probability), where=occurs))


def deviance_of(probability: np.ndarray, chance: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Poisson's deviance of a count from its chance: about the square of their distance in standard errors."""
    chance = np.maximum(chance, TINY)
    return 2 * positions * np.maximum(np.log(2) * score_of(probability, chance) - probability + chance, 0)


def pixel_distances(first: np.ndarray, second: np.ndarray, alphabet: Alphabet, settings: SparsenSettings) -> np.ndarray:
    """(n,) the left side of equation 11, for cells (n, order, 3) and as many others, each two laid in one corner."""
    costs, unit = cell_costs(alphabet, settings)
    ours, theirs = cell_places(first), cell_places(second)
    met = np.full(ours.shape, len(costs))
    for cell in range(second.shape[1]):
        np.copyto(met, second[:, cell, 2:], where=ours == theirs[:, cell, None])
    return costs[first[:, :, 2], met].sum(axis=1) / (unit * first.shape[1])


def cell_costs(alphabet: Alphabet, settings: SparsenSettings) -> tuple[np.ndarray, int]:
    """(states, states + 1) what a cell pays for meeting each state, or no cell; and the cost of a distance of 1.

    They are integers because the boundary case is common and decides the result.
    """
    pixels = alphabet.pictures.reshape(len(alphabet.pictures), -1)
    differing = (pixels[:, None] != pixels).sum(axis=2)
    # The thesis's figures charge the unmatched cells of both compositions; its equation 11, those of one.
    unmatched = settings.penalty * pixels.shape[1] * (1 if settings.sparsen == "printed" else 2)
    costs = np.column_stack([differing * unmatched.denominator, np.full(len(pixels), unmatched.numerator)])
    return costs.astype(np.int32), pixels.shape[1] * unmatched.denominator


def cell_places(cells: np.ndarray) -> np.ndarray:
    """(n, order): a number for each cell's row and column."""
    return cells[:, :, 0] * cells.shape[1] + cells[:, :, 1]
