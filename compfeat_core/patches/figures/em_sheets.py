"""The path that EM took, and the model that it reached."""

import numpy as np

from compfeat_core.figures.sheets import PALETTE, Picture, Plot, Series, Sheet, Table, Tiles
from compfeat_core.patches.mixture import Mixture
from compfeat_core.text import format_number

SAMPLE_PATCHES = (24, 32)


def em_plots(mixture: Mixture, record: int = -1) -> tuple[Plot, Plot, Plot]:
    """Likelihood, α and β up to one record, on axes that span the whole history."""
    shown = slice(None, record % len(mixture.steps) + 1)

    def plot(title: str, y_label: str, values: np.ndarray, colour: int) -> Plot:
        margin = max(0.08 * float(np.ptp(values)), 1e-3)
        extent = (0, float(mixture.steps[-1]), float(values.min() - margin), float(values.max() + margin))
        steps, so_far = mixture.steps[shown], values[shown]
        series = (Series("", steps, so_far, colour=colour), Series("", steps[-1:], so_far[-1:], "points", colour))
        return Plot(f"{title} = {so_far[-1]:.4f}", "EM update", y_label, series, extent=extent)

    return (
        plot("Log likelihood", "bits per patch", mixture.log_likelihood, 0),
        plot("Noise α", "P(pixel changes)", mixture.history.alpha, 3),
        plot("Background β", "P(pixel is white)", mixture.history.background[:, -1], 2),
    )


def state_pictures(mixture: Mixture) -> list[np.ndarray]:
    """(side, side) for each state; the background's, which is last, is all unused."""
    side = mixture.format.side
    return [*mixture.format.pictures(mixture.representatives), np.full((side, side), np.nan, np.float32)]


def state_names(mixture: Mixture) -> list[str]:
    return [*map(str, mixture.representatives), "background"]


def sample_picture(mixture: Mixture, seed: int, record: int = -1) -> Picture:
    return Picture("A sample from the model", mixture.sample(*SAMPLE_PATCHES, seed=seed, record=record))


def entropies(mixture: Mixture) -> str:
    text = (
        f"In bits per patch: the data's entropy is {mixture.data_entropy:.4f}, and the fitted model codes it in "
        f"{-mixture.log_likelihood[-1]:.4f}; the excess, {mixture.divergence:.4f}, is the Kullback–Leibler divergence. "
        f"The model's own entropy is {mixture.model_entropy:.4f}."
    )
    return text if mixture.converged else f"{text} EM has not converged."


def em_sheet(mixture: Mixture, seed: int) -> Sheet:
    names, history = state_names(mixture), mixture.history
    labels = tuple(f"{name}\n{format_number(p)}" for name, p in zip(names, history.p[-1], strict=True))
    keyed = len(names) <= 2 * len(PALETTE) + 1  # each colour twice: whole and dashed
    curves = [
        Series(name * keyed, mixture.steps, p, "dashed" if state // len(PALETTE) % 2 else "line", state % len(PALETTE))
        for state, (name, p) in enumerate(zip(names, history.p.T[:-1], strict=False))
    ]
    curves.append(Series("background", mixture.steps, history.p[:, -1], colour=None))
    panes = (
        *em_plots(mixture),
        Plot("Each state's probability", "EM update", "probability", tuple(curves), log_y=True),
        sample_picture(mixture, seed),
        Tiles("The states and their fitted probabilities", tuple(state_pictures(mixture)), labels),
    )
    columns = {
        "update": mixture.steps,
        "log_likelihood": mixture.log_likelihood,
        "alpha": history.alpha,
        "beta": history.background[:, -1],
    } | {f"p_{name}": p for name, p in zip(names, history.p.T, strict=True)}
    return Sheet("EM", entropies(mixture), panes, table=Table.from_columns(columns))
