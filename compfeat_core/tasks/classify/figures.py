"""The classes, their test, and the reasons for one image's class, as figures. A tile's item is its image."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours, as_rgb
from compfeat_core.figures.sheets import Cells, ColourScale, LazyRows, Pane, Picture, Plot, Sheet, Table, Tiles
from compfeat_core.images.figures import chosen_image, thumbnail
from compfeat_core.parts.glyphs import portrait
from compfeat_core.parts.result import Parts
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Request
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.classify import evidence
from compfeat_core.tasks.classify.descriptions import descriptions_of
from compfeat_core.tasks.classify.result import Classes
from compfeat_core.text import format_count

COLUMNS = ("image", "class", "confidence")
TILE, IN_A_ROW, MOST_ROWS, MOST_TILES, MOST_REASONS = 60, 12, 12, 48, 5


def class_rows(run: Run) -> Iterator[tuple[str, str, float]]:
    """COLUMNS for each unlabelled or new image."""
    found = run.classes
    guesses, confidences = found.guesses, found.confidences
    for image in np.flatnonzero((found.labels < 0) & (guesses >= 0)).tolist():
        yield run.corpus.names[image], found.names[guesses[image]], round(float(confidences[image]), 4)


def members(found: Classes, of: int) -> np.ndarray:
    """The images of a class: those that are labelled so, and then those that are taken for it, the surest first."""
    guessed = np.flatnonzero((found.labels < 0) & (found.guesses == of))
    return np.r_[np.flatnonzero(found.labels == of), guessed[np.argsort(-found.confidences[guessed], kind="stable")]]


def class_heading(found: Classes, of: int) -> str:
    """A class's name, and how many images it has."""
    labelled = int((found.labels == of).sum())
    return f"{found.names[of]}: {labelled:,} labelled, {len(members(found, of)) - labelled:,} more"


def guess_text(found: Classes, image: int) -> str:
    """An image's label, or else its likeliest class over the confidence."""
    if found.labels[image] >= 0:
        return f"{found.names[found.labels[image]]}\nlabelled"
    row = found.probabilities[image]
    return f"{found.names[row.argmax()]}\n{_percent(row.max())}" if row.any() else "?"


def _percent(confidence: float) -> str:
    return f"{confidence:.0%}" if confidence < 0.99 else "99%+"


def _tiles(run: Run, title: str, images: np.ndarray, text: Callable[[Classes, int], str] = guess_text) -> Tiles:
    pictures = tuple(thumbnail(run, (TILE, TILE), image) for image in images.tolist())
    return Tiles(title, pictures, tuple(text(run.classes, image) for image in images.tolist()), tuple(images.tolist()))


def classes_sheet(run: Run) -> Sheet:
    """For each class, some of its images, from the labelled ones to the least sure."""
    found, panes = run.classes, []
    for of in range(min(len(found.names), MOST_ROWS)):
        images = members(found, of)
        shown = np.unique(np.linspace(0, len(images) - 1, IN_A_ROW).round().astype(int))
        panes.append(replace(_tiles(run, class_heading(found, of), images[shown]), columns=IN_A_ROW))
    caption = "Images of each class, spread evenly from the surest to the least sure, with the confidence in each."
    caption += f" The first {MOST_ROWS} classes of {len(found.names):,} are shown." * (len(found.names) > MOST_ROWS)
    table = Table(COLUMNS, LazyRows(lambda: class_rows(run)))
    return Sheet("Classes", caption, tuple(panes), one_scale=True, table=table)


def suggestions_sheet(run: Run) -> Sheet:
    """The images most worth labelling."""
    found = run.classes
    among = "those whose class is least sure" if found.classifier else "the unlabelled images"
    table = Table(("image",), [(run.corpus.names[image],) for image in found.suggested])
    caption = f"These few stand best for {among}."
    return Sheet("Worth labelling next", caption, (_tiles(run, "", found.suggested),), table=table)


def confusion_sheet(run: Run) -> Sheet:
    """The confusion matrix: as counts if it is small, and otherwise as a picture."""
    names, evaluation = run.classes.names, run.classes.evaluation
    assert evaluation
    counts = evaluation.confusion
    rows = [(name, *row) for name, row in zip(names, counts.tolist(), strict=True)]
    caption = (
        f"Each row is a class, and each column what its images were taken for: {evaluation.accuracy:.1%} are right."
    )
    pane: Pane = Cells("", ("", *names), tuple(tuple(str(cell or "·") for cell in row) for row in rows))
    if len(names) > MOST_ROWS or sum(map(len, names)) > 60:
        scale, ends = ColourScale("share of the class", 0, 1), (0.5, len(names) + 0.5)
        shares, axes = counts / counts.sum(axis=1, keepdims=True).clip(1), ("taken for class", "true class")
        pane = Plot("", *axes, scale=scale, backdrop=shares, extent=(*ends, *ends), square=True)
        caption += " Classes: " + ", ".join(f"{number} {name}" for number, name in enumerate(names[:30], 1)) + "."
    return Sheet("Confusions of held-out images", caption, (pane,), table=Table(("class", *names), rows))


def mistakes_sheet(run: Run) -> Sheet:
    """The labelled images that were taken for another class when they were held out."""
    found = run.classes
    wrong, guesses, names = found.mistakes, found.guesses, found.names
    tiles = _tiles(run, "", wrong[:MOST_TILES], lambda _, at: f"{names[found.labels[at]]}\nas {names[guesses[at]]}")
    rows = [(run.corpus.names[at], names[found.labels[at]], names[guesses[at]]) for at in wrong.tolist()]
    caption = f"{format_count(len(wrong), 'held-out mistake')}, the most confident first: check their labels."
    panes = (tiles,) if len(wrong) else (Cells("", ("No held-out image was mistaken.",), ()),)
    return Sheet("Mistakes", caption * bool(rows), panes, table=Table(("image", "label", "taken for"), rows))


def wholes_sheet(run: Run, job: Job) -> Sheet:
    """The wholes that win images, with how many. Here a tile's item is its whole."""
    if not (hierarchy := evidence.hierarchy_with_wholes(run)):
        raise CompfeatError("No wholes have been learned. Run the step “Parts and wholes”, and come back to name them.")
    winners, parts = evidence.winning_wholes(run, hierarchy, job), Parts(hierarchy)
    ids, counts = (each.tolist() for each in np.unique(winners[winners >= 0], return_counts=True))
    pictures = tuple(portrait(parts, parts.all[each], TILE) for each in ids)
    labels = tuple(f"{each}\nwins {count:,}" for each, count in zip(ids, counts, strict=True))
    caption = "Each whole, with its id and the number of images that it fits best. Naming one labels those images."
    table = Table(("whole", "images"), list(zip(ids, counts, strict=True)))
    return Sheet("Wholes to name", caption, (Tiles("", pictures, labels, tuple(ids)),), table=table)


def why_sheet(request: Request) -> Sheet:
    """The evidence for and against the chosen image's label or likeliest class."""
    run, image, job = request.run, chosen_image(request), request.job
    found, name = run.classes, run.corpus.names[image]
    described = descriptions_of(found.describer, run.corpus, run.image_settings)
    of = int(found.labels[image] if found.labels[image] >= 0 else found.guesses[image])
    pixels, parts = described.images[image], Parts(found.describer.hierarchy)
    painted = evidence.evidence_map(found, pixels, of, job)
    reach = float(f"{abs(painted).max():.2g}") or 1
    scale = ColourScale("evidence against and for, in nats", -reach, reach, "diverging")
    wash = np.dstack([apply_colours(painted, scale), np.rint(210 * (abs(painted) / reach).clip(0, 1) ** 0.7)])
    shown = np.rint(255 * pixels).astype(np.uint8) if pixels.ndim == 3 else as_rgb(pixels)
    faded = np.asarray(Image.fromarray(shown).convert("L").convert("RGB")) // 2 + 64
    panes: list[Pane] = [Picture(name, shown), Picture("Evidence", faded, scale, wash=wash.astype(np.uint8))]
    votes = evidence.part_votes(found, described, image, of, job)
    if best := [each for each in np.argsort(-votes, kind="stable")[:MOST_REASONS].tolist() if votes[each] > 0]:
        pictures = tuple(portrait(parts, parts.all[each], TILE) for each in best)
        panes.append(Tiles("The most useful parts", pictures, tuple(f"{at}\n+{votes[at]:.2g}" for at in best)))
    if len(nearest := evidence.nearest_examples(found, described, image, job)[:MOST_REASONS]):
        panes.append(_tiles(run, "The nearest labelled examples", nearest, lambda _, at: found.names[found.labels[at]]))
    sure = "as labelled" if found.labels[image] >= 0 else f"with a confidence of {_percent(found.confidences[image])}"
    caption = f"It is “{found.names[of]}”, {sure}. Red places are evidence for that class, and blue ones against."
    return Sheet(f"Why {name} is “{found.names[of]}”", caption, tuple(panes), columns=2)
