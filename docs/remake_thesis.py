"""Remake the tables and pictures of thesis.md: python -m docs.remake_thesis DATA_FOLDER"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from compfeat_core.api.learn import learn
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.io.outputs import Guard
from compfeat_core.patches.representatives import THESIS_PATCHES
from compfeat_core.pipeline import Run
from tests.compositions.glyph_shapes import MIN_LEAN, edge_direction, has_line, kept, lean, representatives

DOCS = Path(__file__).parent
LONG = range(4, 9)
"""The levels whose compositions are long enough to have a shape."""

Rows = list[Sequence[object]]


def edges(glyphs: Iterable[np.ndarray]) -> str:
    directions = [edge_direction(glyph) for glyph in glyphs]
    return f"{directions.count('horizontal')} horizontal, {directions.count('vertical')} vertical"


def save_table(name: str, rows: Rows, file: str = "thesis.md") -> None:
    """Replace what stands between the page's two markers of that name."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
    start, end, page = f"<!-- {name} -->", f"<!-- /{name} -->", DOCS / file
    before, rest = page.read_text(encoding="utf-8").split(start)
    page.write_text("\n".join([before + start, "", *lines, "", end + rest.split(end)[1]]), encoding="utf-8")
    print(*lines, "", sep="\n", flush=True)


def save_picture(name: str, grids: dict[str, list[np.ndarray]]) -> None:
    """Glyphs only: no pixel of the corpora may be redistributed."""
    sheet = Sheet("", "", tuple(Tiles(title, tuple(glyphs)) for title, glyphs in grids.items()))
    (DOCS / "thesis").mkdir(exist_ok=True)
    write_sheet(sheet, DOCS / "thesis" / f"{name}.png", Layout(dpi=130, font_size=9), Guard(force=True))


def patches(data: Path) -> None:
    places = {"vanhateren": data / "vanhateren", "scenes": data / "scenes", "sample:natural": "sample:natural"}
    runs = {name: learn(place, "patches", patch_images=100) for name, place in places.items()}
    rows: Rows = [("", "suspicious", "representatives", "of them, among the thesis's ten"), ("thesis", 44, 10, 10)]
    for name, run in runs.items():
        codes = run.patches.representatives
        rows.append((f"`{name}`", len(run.patches.suspicious), len(codes), np.isin(codes, THESIS_PATCHES).sum()))
    save_table("patches", rows)
    save_picture("patches", {name: representatives(run) for name, run in runs.items()})


def mixtures(vanhateren: Run, scenes: Run) -> None:
    online = vanhateren.changed(em="online").compute("mixture")
    rows: Rows = [
        ("", "α", "β", "background", "black, white", "data entropy", "model entropy", "divergence"),
        ("thesis, online", "0.0403", "0.5046", "0.2133", "0.3572, 0.3423", "4.6505", "5.5033", "0.1935"),
    ]
    for name, run in (("`vanhateren`, online", online), ("`vanhateren`", vanhateren), ("`scenes`", scenes)):
        fit = run.mixture
        parameters = (f"{value:.4f}" for value in (fit.alpha, fit.beta, fit.p0))
        bits = (f"{value:.4f}" for value in (fit.data_entropy, fit.model_entropy, fit.divergence))
        rows.append((name, *parameters, f"{fit.p[0]:.4f}, {fit.p[-1]:.4f}", *bits))
    save_table("mixture", rows)


def levels(vanhateren: Run, scenes: Run) -> None:
    printed = vanhateren.changed(sparsen="printed").compute()
    rows: Rows = [
        ("", "suspicious at 2, 3", "kept at 2", *range(3, 9), "probable noise at 8"),
        ("thesis", "89, 258", 16, 28, 26, 26, 65, 81, 158, "“quite noisy”"),
    ]
    for name, run in (("`vanhateren`", vanhateren), ("`scenes`", scenes), ("`vanhateren`, `printed`", printed)):
        found = run.hierarchy.levels[1:]
        noise = (found[-1].kept & found[-1].probable_noise).sum()
        rows.append((name, f"{len(found[0])}, {len(found[1])}", *(level.kept.sum() for level in found), noise))
    save_table("levels", rows)
    save_picture("levels", {f"Level {n}": kept(vanhateren, [n], with_noise=True) for n in range(2, 6)})


def variants(data: Path) -> None:
    rows: Rows = [("", "representatives: thesis", "`vanhateren`", "straight edges among them", "kept at level 3")]
    grids = {}
    for name, theirs, side, gray_levels in (("4×4", 48, 4, 2), ("ternary", 40, 3, 3)):
        run = learn(data / "vanhateren", patch_images=100, levels=3, patch_size=side, gray_levels=gray_levels)
        grids[name] = representatives(run)
        rows.append((name, theirs, len(grids[name]), edges(grids[name]), edges(kept(run, [3]))))
    save_table("variants", rows)
    save_picture("variants", grids)


def doubling(vanhateren: Run, scenes: Run) -> None:
    orders = (2, 4, 8, 16, 32)
    runs = {run.name: run.changed(search="doubling").compute() for run in (vanhateren, scenes)}
    rows: Rows = [("straight edges at level", *orders)]
    rows += [(f"`{name}`", *(edges(kept(run, [n], with_noise=True)) for n in orders)) for name, run in runs.items()]
    save_table("doubling", rows)
    save_picture("doubling", {f"Level {n}": kept(runs["scenes"], [n], with_noise=True) for n in orders[-2:]})


def text(data: Path, scenes: Run) -> None:
    hand = learn(data / "handwriting", kind="handwriting")
    cropped = hand.changed(crop=0.2).compute()
    runs = {
        "`scenes`": scenes,
        "`handwriting`": hand,
        "cropped": cropped,
        "cropped, smaller": cropped.changed(max_side=400).compute(),
        "`print`": learn(data / "print", kind="typeset"),
        "`pdf`": learn(data / "pdf", kind="typeset"),
    }
    shapes: dict[str, Callable[[np.ndarray], object]] = {
        "lean like `/`": lambda glyph: lean(glyph) > MIN_LEAN,
        "lean like `\\`": lambda glyph: lean(glyph) < -MIN_LEAN,
        "hold a line": has_line,
        "are one horizontal edge": lambda glyph: edge_direction(glyph) == "horizontal",
        "are one vertical edge": lambda glyph: edge_direction(glyph) == "vertical",
        "are all black": lambda glyph: np.nanmax(glyph) == 0,
    }
    glyphs = [kept(run, LONG) for run in runs.values()]
    rows: Rows = [("", *runs), ("compositions", *map(len, glyphs))]
    rows += [(name, *(sum(map(bool, map(has, each))) for each in glyphs)) for name, has in shapes.items()]
    save_table("text", rows)

    def inked(run: Run, order: int) -> list[np.ndarray]:
        return [glyph for glyph in kept(run, [order]) if np.nanmin(glyph) == 0][:36]

    learned = representatives(hand.changed(patches="learn").compute("patches"))
    grids = {f"Cropped, level {order}": inked(cropped, order) for order in (5, 6)}
    save_picture("handwriting", grids | {"Learned patches": learned})
    save_picture("print", {f"{name}, level 8": inked(runs[f"`{name}`"], 8) for name in ("print", "pdf")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of reference corpora, which holds data/scenes")
    data = parser.parse_args().folder / "data"
    try:
        patches(data)
        vanhateren, scenes = (learn(data / name, patches="thesis") for name in ("vanhateren", "scenes"))
        for remake in (mixtures, levels, doubling):
            remake(vanhateren, scenes)
        variants(data)
        text(data, scenes)
    except CompfeatError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
