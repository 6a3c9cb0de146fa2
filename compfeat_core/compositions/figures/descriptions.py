"""One composition, in words."""

from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.text import format_count, format_number


def facts(findings: Findings, ref: Ref) -> list[tuple[str, str]]:
    level = findings.hierarchy.level(ref.order)
    probability, chance = level.probability[ref.rank], level.chance[ref.rank]
    count = level.expected_count[ref.rank]
    rows = [("Probability", format_number(probability))]
    if ref.order > 1:
        rows += [("By the model" if level.terms else "By chance", format_number(chance))]
        rows += [("Above chance", f"{format_number(probability / chance)}×" if chance else "–")]
        rows += [("Score", f"{format_number(level.score[ref.rank])} bits")]
    rows.append(
        ("Expected count", format_number(count) + (", probably noise" if level.probable_noise[ref.rank] else ""))
    )
    if level.family is not None:
        rows.append(("Family", format_count(len(findings.hierarchy.members(ref)), "member")))
    if held_out := findings.held_out(ref):
        unproven = f"unproven by {format_count(int(findings.run.split.held_out.sum()), 'image')}"
        rows.append(("Held-out score", f"{format_number(held_out[0])}, {'holds up' if held_out[1] else unproven}"))
    if findings.stability:
        rows.append(("Stability", f"{findings.stability[ref.order][ref.rank]:.0%} of runs"))
    return rows


def fate(findings: Findings, ref: Ref) -> str:
    """Why it was kept or dropped."""
    hierarchy, settings = findings.hierarchy, findings.hierarchy.settings
    if ref.order == 1:
        return f"{findings.maker.state_noun} {hierarchy.alphabet.labels[ref.rank]} of the first layer."
    if rival := findings.rival(ref):
        distance = hierarchy.level(ref.order).distance[ref.rank]
        if settings.sparsen == "statistical":
            why = f"fires alike: similarity {format_number(1 - distance)}, above {settings.similarity:g}"
        else:
            radius = settings.radius_for(hierarchy.alphabet.pictures.shape[1])
            why = f"lies at distance {format_number(distance)}, within the radius {radius}"
        return f"Pruned: {findings.name(rival)} ranks better and {why}."
    if findings.fate(ref) == "too rare":
        return f"Dropped: it is expected fewer than {settings.min_count:g} times."
    if findings.fate(ref) != "kept" and settings.search == "doubling":
        return "Dropped: each of its parts has a better use."
    if settings.search == "doubling":
        return "Kept: the best use of one of its parts."
    return "Kept: no better-ranked composition is its neighbour."
