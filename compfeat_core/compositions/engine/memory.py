"""Whether a level will fit in memory, known before any of it is made."""

from compfeat_core.compositions.engine.pieces import band_rows
from compfeat_core.compositions.layer import Layer
from compfeat_core.runtime.memory import available_bytes

SHARE = 0.6
"""Of the free memory: the estimate is rough, and the result has yet to be shown and saved."""
BYTES_PER_PAIR = 260
BYTES_PER_CELL = 32
BYTES_PER_PAIR_AND_THREAD = 40


def affordable_pairs(layer: Layer, order: int, maps: int, threads: int) -> int:
    """The most pairs of parts that a level can list, count and rank, beside each thread's activation maps."""
    width = int(layer.counted_shapes[:, 1].max(initial=0)) + 1
    piece = (band_rows(width, order) + 2 * order) * width
    spare = SHARE * available_bytes() - 4 * piece * maps * threads
    return int(spare // (BYTES_PER_PAIR + BYTES_PER_CELL * order + BYTES_PER_PAIR_AND_THREAD * threads))


def require(size: int) -> None:
    """Fail as an allocation of so many bytes would, but before the system starts to swap."""
    if size > SHARE * available_bytes():
        raise MemoryError
