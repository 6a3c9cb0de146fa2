"""The thesis's equations with one composition's own numbers in them, as Markdown."""

import math
from collections.abc import Iterator

import numpy as np

from compfeat_core.compositions.equations import ROUNDING, cell_places, pixel_distances
from compfeat_core.compositions.figures.summary import fate
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.text import format_number


def worked_example(result: SearchResult, ref: Ref) -> Iterator[str]:
    """Paragraphs that take one composition through equations 7, 10 and 11."""
    hierarchy, name = result.hierarchy, ref.name
    level = hierarchy.level(ref.order)
    probability, chance = level.probability[ref.rank], level.chance[ref.rank]
    count, positions = format_number(level.expected_count[ref.rank]), f"{level.positions[ref.rank]:,}"
    counting = f"**Count it** (equation 7). It fits at {positions} positions, and its expected count is {count}:"
    if ref.order == 1:
        yield from (f"## State {name}", counting, f"> P = {count} / {positions} = {format_number(probability)}")
        return
    yield f"## Why {name} is {'kept' if level.kept[ref.rank] else 'dropped'}"
    yield from (counting, f"> P(ab) = {count} / {positions} = {format_number(probability)}")
    a, b = hierarchy.parts(ref)
    times = " × ".join(format_number(hierarchy.level(part.order).probability[part.rank]) for part in (a, b))
    yield f"**Compare it with chance** (equation 10). Its parts are a = {a.name} and b = {b.name}:"
    by_parts = math.prod(hierarchy.level(part.order).probability[part.rank] for part in (a, b))
    yield f"> P(a) × P(b) = {times} = {format_number(by_parts)}"
    if chance > by_parts * (1 + ROUNDING):
        rivals = ["the model of the levels below"] * bool(level.terms) + ["shuffling the pixels"] * hierarchy.controlled
        yield f"{' or '.join(rivals).capitalize()} makes it more often than that: {format_number(chance)}."
    if not probability > chance > 0:  # as in a hierarchy that was applied to other images
        yield "On these images it is not suspicious."
        return
    ratio = format_number(probability / chance)
    yield f"It occurs {ratio} times as often as that, so it is suspicious."
    yield f"**Score it** (section 3.5.2), which ranks it among the {level.families:,} suspicious ones of its level:"
    yield f"> r = {format_number(probability)} × log₂ {ratio} = {format_number(level.score[ref.rank])} bits"
    yield from _sparsening(result, ref)


def _sparsening(result: SearchResult, ref: Ref) -> Iterator[str]:
    hierarchy, settings = result.hierarchy, result.hierarchy.settings
    level = hierarchy.level(ref.order)
    better = (level.heads < ref.rank) & (level.expected_count >= settings.min_count)
    rivals = np.flatnonzero(level.heads == level.rival[ref.rank] if result.rival(ref) else better)
    by_pixels = settings.declared()["radius"].when(settings) and result.fate(ref) in ("kept", "pruned")
    if by_pixels and not len(rivals):
        yield "**Sparsen.** It ranks first, so nothing can prune it."
        return
    if not by_pixels:
        yield f"**Sparsen.** {fate(result, ref)}"
        return
    own = level.cells[[ref.rank]]
    distances = pixel_distances(own.repeat(len(rivals), axis=0), level.cells[rivals], hierarchy.alphabet, settings)
    nearest, distance = int(rivals[distances.argmin()]), float(distances.min())
    unmatched = ref.order - len(np.intersect1d(*cell_places(level.cells[[ref.rank, nearest]])))
    twice, radius = settings.sparsen != "printed", settings.radius_for(hierarchy.alphabet.pictures.shape[1])
    differing = round(distance * ref.order - (1 + twice) * settings.penalty * unmatched, 9) + 0.0
    other, kept = hierarchy.head(Ref(ref.order, nearest)).name, level.kept[ref.rank]
    yield (
        f"**Sparsen** (equation 11). {'The nearest that ranks better is' if kept else 'It ranks below'} {other}. "
        f"Counted in patches, their pixels differ by {format_number(differing)}, and they fail to overlap in "
        f"{unmatched} of {ref.order} cells:"
    )
    penalty = f"{'2 × ' * twice}{settings.penalty} × {unmatched}"
    yield f"> ({format_number(differing)} + {penalty}) / {ref.order} = {format_number(distance)}"
    yield (
        f"That is not below the radius, {radius}, so nothing better can stand in for it."
        if kept
        else f"That is below the radius, {radius}, so it is pruned as a near-copy."
    )
