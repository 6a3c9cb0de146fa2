"""Which suspicious compositions are kept (Harrison 2005, sections 3.5.3, 3.5.5 and 3.6).

Neighbours are found by their pixels, or by the share of the worse one's firings at which the better one fires as well.
That measure is lopsided on purpose. A rare variant of a common edge correlates weakly with it, yet seldom fires
without it; and since overlapping is enough, it does not matter that the posteriors of one cell exclude each other.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.counter import Counter, Counts
from compfeat_core.compositions.engine.memory import require
from compfeat_core.compositions.engine.pieces import SHARD_POSITIONS, shards_of
from compfeat_core.compositions.equations import cell_costs, cell_places, pixel_distances
from compfeat_core.compositions.families import group_by_family
from compfeat_core.compositions.hierarchy import NOISE_COUNT, Alphabet, Firing, Level
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.ranks import initial_marks
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings
from compfeat_core.runtime.job import Job

SAMPLE_ACTIVATIONS = 32_000_000
"""Positions times states. A larger corpus is sampled evenly, so this never needs a cluster."""
RELATIVE_STRENGTH = 0.5
"""To fire as well is to share a cell with it, in a detection that is at least this strong, relatively."""
LEADING_SHARE = 0.3
"""A composition leads if none that may prune it overlaps more than this share of its firings."""
FAR_BETTER = 10
"""The ratio of scores at which one that does not lead may still prune."""
COST_PER_NAT = 16
PAIRS_PER_BATCH = 100_000
BYTES_PER_COMPOSITION = 8000


def sparsen(level: Level, alphabet: Alphabet, settings: SearchSettings) -> Level:
    """The level with `kept`, `rival` and `distance` as the settings make them."""
    if level.order == 1:
        return level
    if level.family is not None:  # a family shares the fate of its head, which meets every member of the better ones
        lined_up, ranks = group_by_family(level)
        judged, places = sparsen(lined_up, alphabet, settings), np.argsort(ranks)
        beaten = level.listed & (judged.rival[places] >= 0)
        rival = np.where(beaten, level.family[ranks[judged.rival[places]]], -1).astype(np.int32)
        return replace(
            level, kept=level.listed & judged.kept[places], rival=rival, distance=judged.distance[places] * beaten
        )
    frequent = level.expected_count >= settings.min_count
    _, rival, distance = initial_marks(len(level))
    ranks = np.flatnonzero(frequent)
    if len(ranks) and needs_firing(settings):
        assert level.firing is not None
        rival, distance = level.firing.rivals(frequent, settings.similarity)
    elif len(ranks):
        cells = level.cells[ranks]
        if settings.search == "doubling":
            found = _doubling_rivals(level.parts[ranks, :, 1])
        else:
            found = _pixel_rivals(cells, alphabet, settings)
        beaten = found >= 0
        rival[ranks[beaten]] = ranks[found[beaten]]
        distance[ranks[beaten]] = pixel_distances(cells[beaten], cells[found[beaten]], alphabet, settings)
    return replace(level, kept=frequent & (rival < 0), rival=rival, distance=distance)


def needs_firing(settings: SearchSettings) -> bool:
    """Whether these settings sparsen by how compositions overlap, which has to be measured first."""
    return settings.sparsen == "statistical" and settings.search != "doubling"


def _pixel_rivals(cells: np.ndarray, alphabet: Alphabet, settings: SparsenSettings) -> np.ndarray:
    """(n,) the best-ranked neighbour, kept or not, that outranks each; −1 for none."""
    costs, unit = cell_costs(alphabet, settings)
    limit = math.ceil(settings.radius_for(alphabet.stride) * unit * cells.shape[1])
    places = cell_places(cells)
    numbers = (np.bincount(places.ravel()) > 0).cumsum() - 1
    states = cells[:, :, 2].astype(np.int32)
    return kernels.neighbours.first_neighbours(numbers[places].astype(np.int32), states, costs, limit)


def _doubling_rivals(parts: np.ndarray) -> np.ndarray:
    """(n,) −1 for each part's best composition; for the rest, the better of those of their parts (n, 2)."""
    ranks = np.arange(len(parts))
    best = np.full(parts.max() + 1, len(parts))
    np.minimum.at(best, parts, ranks[:, None])
    return np.where(best[parts].max(axis=1) == ranks, -1, best[parts].min(axis=1))


def measure_firing(levels: Sequence[Level], level: Level, layer: Layer, job: Job) -> Firing:
    """Which better one each overlaps most. `levels` are those below; links are places in `group_by_family`."""
    if not len(level):
        return Firing(np.empty((0, 2), np.int32), np.empty(0, np.float32))
    require(BYTES_PER_COMPOSITION * len(level))
    level, _ = group_by_family(level)
    return _links(*_sample(levels, level, layer, job), level, job)


def _sample(levels: Sequence[Level], level: Level, layer: Layer, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The `costs` of `covered_shares`, and (k, 3) a rank, a corner and its piece's width, drawn by activation."""
    shards = shards_of(layer.counted_shapes)
    affordable = max(SAMPLE_ACTIVATIONS // (layer.states * SHARD_POSITIONS), 1)
    shards = [shards[int(place)] for place in np.linspace(0, len(shards) - 1, min(len(shards), affordable))]
    tally = Counts.of(levels, level.parts, level.order)
    counts = Counter(layer, shards, job, apart=True).count(tally, f"Measuring how level {level.order} fires")
    sums, pairs = kernels.maps.SCALE**2 * counts[:, tally.states :], tally.pairs

    # Sites lie at equal steps of the running sum. Knowing each shard's sum lets the shards be searched apart.
    fires = sums.any(axis=0)
    gaps = np.where(fires, sums.sum(axis=0) / kernels.neighbours.SITES, 1)
    ahead = (gaps / 2 - (sums.cumsum(axis=0) - sums)) % gaps
    ahead[ahead >= sums] = np.inf

    def draw(shard: int) -> list[tuple[np.ndarray, np.ndarray, int]]:
        drawn = []
        for piece, maps in replace(tally, reach=2 * tally.reach).pieces(layer, shards[shard]):
            job.check()
            found = kernels.neighbours.draw_sites(maps, piece.width, piece.start, piece.stop, pairs, gaps, ahead[shard])
            drawn.append((_costs(maps[: layer.states] / np.float32(kernels.maps.SCALE)), found, piece.width))
        return drawn

    costs, found, start = [], [], 0
    for drawn in job.track(f"Sampling where level {level.order} fires", job.map(draw, range(len(shards))), len(shards)):
        for piece_costs, piece_sites, width in drawn:
            found.append(np.insert(piece_sites + np.array([0, start], np.int32), 2, width, axis=1))
            costs.append(piece_costs)
            start += len(piece_costs)
    return job.call(lambda: (np.concatenate(costs), np.concatenate(found)))


def _costs(activations: np.ndarray) -> np.ndarray:
    """(positions, states) uint8, for activations (states, positions)."""
    faintest = np.float32(math.exp(-255 / COST_PER_NAT))
    return np.rint(-COST_PER_NAT * np.log(activations.clip(faintest, 1))).T.astype(np.uint8, order="C")


def _by_composition(found: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `sites` of `covered_shares`, and (n,) whether each fires at all. Rounding can lose or double a site."""
    found = found[np.argsort(found[:, 0], kind="stable")]
    sizes = np.bincount(found[:, 0], minlength=count)[:, None]
    rows = sizes.cumsum()[:, None] - sizes + np.arange(kernels.neighbours.SITES) * sizes // kernels.neighbours.SITES
    spare = found[:1, 1:] if len(found) else np.zeros((1, 2), np.int32)
    return np.concatenate([found[:, 1:], spare])[rows], sizes[:, 0] > 0


def _links(costs: np.ndarray, found: np.ndarray, level: Level, job: Job) -> Firing:
    sites, fires = job.call(lambda: _by_composition(found, len(level)))
    cells = level.cells.astype(np.int32, order="C")
    slack = round(-COST_PER_NAT * math.log(RELATIVE_STRENGTH))
    step = max(PAIRS_PER_BATCH // len(level), 1)

    def shares_from(first: int) -> np.ndarray:
        return kernels.neighbours.covered_shares(costs, sites[first : first + step], cells, first, slack)

    counts, leads = level.expected_count, np.zeros(len(level), bool)
    links, similarities = [], []
    batches = job.map(shares_from, range(0, len(level) if fires.any() else 0, step))
    for rank, row in enumerate(chain.from_iterable(batches)):
        shares = row[:rank] * fires[rank]
        # If every dropped variant of an edge could prune, the edge would go too. If none could, noise would stay.
        if counts[rank] >= NOISE_COUNT:
            shares *= leads[:rank] | (level.score[:rank] > FAR_BETTER * level.score[rank])
        leads[rank] = shares.max(initial=0) <= LEADING_SHARE
        for other, share in _closest(shares, counts[:rank], counts[rank]):
            links.append((rank, other))
            similarities.append(share)
        if rank % step == 0:
            job.report(f"Comparing how level {level.order} fires", rank**2, len(level) ** 2)
    return Firing(np.array(links, np.int32).reshape(-1, 2), np.array(similarities, np.float32))


def _closest(shares: np.ndarray, counts: np.ndarray, own_count: float) -> Iterator[tuple[int, float]]:
    """The rank with the greatest share, for each least count that the composition itself would survive."""
    while shares.any():
        other = int(shares.argmax())
        yield other, float(shares[other])
        if counts[other] >= own_count:
            return
        shares = shares * (counts > counts[other])
