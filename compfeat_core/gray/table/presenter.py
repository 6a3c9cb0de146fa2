"""The ranking of the models: who wins, a chart, the numbers, and each model's samples."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.figures.sheets import Cells, Plot, Row, Series, Sheet, Table, Tiles
from compfeat_core.gray.figures import signed_shades
from compfeat_core.gray.presenter import GRAY, GrayPresenter
from compfeat_core.gray.solvers.densities import LogNormalDensity, OvercompleteDensity
from compfeat_core.gray.table.stage import GAUSSIAN, SIGMA, ModelTable, ModelTableStage
from compfeat_core.pipeline import Data, Run, named
from compfeat_core.presentation import FigureSpec, Presenter, Request, presenters

CLEAR_BITS = 0.02
EXACT, BOUND = "exact", "importance-weighted bound"
CAPTION = (
    "All are fitted to the same patches of 8×8 pixels. Zero is the Gaussian, further right is better, and lines are "
    f"95% intervals. For the PSNR, each patch is cleared of noise of σ = {SIGMA} by itself."
)


class ModelTablePresenter(Presenter):
    stage = ModelTableStage()
    step = GRAY
    help = "Which model explains the patches best? Each is scored on held-out ones, in bits and as a denoiser."
    guidance = "Press Run to fit every model to the same patches, and rank them."
    method = (
        "Gray-level models were fitted to the same patches of 8×8 pixels, and ranked by their held-out log density, "
        "or an importance-weighted bound on it, and by denoising [@zoran2011]."
    )

    def finding(self, run: Run) -> str:
        table = run.gray_table
        if not table.densities:
            return "This table is of an older method, which cannot rank the models: run it again."
        (first, best), *rest = table.rows.items()
        gaussian = f"the Gaussian's {table.rows[GAUSSIAN]['bits']:.2f}"
        if best["gain_bits_low"] < CLEAR_BITS:
            return f"No model clearly beats {gaussian} bits a dimension on held-out patches."
        denoiser = max(table.rows, key=lambda name: table.rows[name]["psnr"])
        return (
            f"“{_title(first)}” {'wins' if table.clear_lead else f'ties with “{_title(rest[0][0])}”'}: "
            f"{best['bits']:.2f} bits a dimension on held-out patches, against {gaussian}. "
            f"{'It also' if denoiser == first else f'“{_title(denoiser)}”'} denoises best, "
            f"{table.rows[denoiser]['gain_psnr']:.1f} dB above the Gaussian."
        )

    def summary(self, run: Run) -> Data:
        reasons = {each.member: each.apart for each in _not_compared()}
        return {"table": run.gray_table.rows, "bits_method": _methods(run.gray_table), "not_compared": reasons}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{self.title}, on {run.gray_table.patches:,} held-out patches, with 95% intervals"
        for pane in _cells(run.gray_table):
            widths = [max(map(len, column)) for column in zip(pane.headings, *pane.rows, strict=True)]
            yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in ((), pane.headings, *pane.rows))

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        table = run.gray_table
        keys = list(dict.fromkeys(key for row in table.rows.values() for key in row))
        rows: list[Row] = [(name, *(row.get(key, np.nan) for key in keys)) for name, row in table.rows.items()]
        data = Table(("model", *keys), rows)

        def ranking(_: Request) -> Sheet:
            panes = (
                _chart(table, "gain_bits", "bits saved a dimension"),
                _chart(table, "gain_psnr", "dB of PSNR gained"),
            )
            return Sheet(f"The models on {table.patches:,} held-out patches", CAPTION, panes, 2, table=data)

        def samples(_: Request) -> Sheet:
            drawn = {name: tuple(map(signed_shades, table.samples[name])) for name in ("real", *table.rows)}
            panes = (Tiles(_title(name), tiles, columns=len(tiles)) for name, tiles in drawn.items())
            caption = (
                "The stronger half of each model's patches, by rising contrast. Each is stretched to fill the grays."
            )
            return Sheet("Patches drawn from the models", caption, tuple(panes), 2)

        def numbers(_: Request) -> Sheet:
            return Sheet("The scores", "Fewer bits, and a higher PSNR, are better.", _cells(table), 1, table=data)

        if table.densities:
            yield FigureSpec(self.name, "Ranking", ranking)
            yield FigureSpec("gray-samples", "Samples", samples)
        yield FigureSpec("gray-scores" if table.densities else self.name, "Scores", numbers)


def _title(name: str) -> str:
    return {"real": "Real patches", GAUSSIAN: "Gaussian"}.get(name) or named(f"gray-{name}").title


def _methods(table: ModelTable) -> dict[str, str]:
    bounded = OvercompleteDensity | LogNormalDensity
    return {name: BOUND if isinstance(each, bounded) else EXACT for name, each in table.densities.items()}


def _not_compared() -> list[GrayPresenter]:
    return [each for each in presenters() if isinstance(each, GrayPresenter) and each.apart]


def _cells(table: ModelTable) -> tuple[Cells, ...]:
    if not table.densities:
        old = tuple((name, key, f"{value:z.3f}") for name, row in table.rows.items() for key, value in row.items())
        return (Cells("", ("Model", "Measure", "Value"), old),)
    columns = {"bits": "Bits", "gain_bits": "Bits saved", "psnr": "PSNR, dB", "gain_psnr": "dB gained"}

    def cells(name: str, row: dict[str, float]) -> tuple[str, ...]:
        scores = (f"{row[key]:z.2f} ± {row[f'{key}_high'] - row[key]:.2f}" for key in columns)
        return _title(name), *scores, _methods(table)[name]

    rows = tuple(cells(name, row) for name, row in table.rows.items())
    reasons = tuple((each.title, each.apart) for each in _not_compared())
    return Cells("", ("Model", *columns.values(), "The bits are"), rows), Cells("", ("Not ranked", "Why"), reasons)


def _chart(table: ModelTable, key: str, label: str) -> Plot:
    names = list(table.rows)[::-1]
    low, middle, high = (np.array([table.rows[name][key + end] for name in names]) for end in ("_low", "", "_high"))
    bounded = np.array([key == "gain_bits" and _methods(table)[name] == BOUND for name in names])
    places = np.arange(len(names))
    series = [Series("", np.zeros(2), np.array([-0.5, len(names) - 0.5]), "dashed", None)]
    series += [Series("", np.array([low[at], high[at]]), places[[at, at]], colour=int(bounded[at])) for at in places]
    series.append(Series("", middle[~bounded], places[~bounded], "points"))
    label_of_bounds = "a bound: at least so many" if bounded.any() else ""
    series.append(Series(label_of_bounds, middle[bounded], places[bounded], "points", 1))
    return Plot("", label, "", tuple(series), y_names=tuple(map(_title, names)))
