"""Panes that several models draw."""

from collections.abc import Iterable, Sequence

import numpy as np

from compfeat_core.figures.sheets import ColourScale, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.measures.dependence import BOWTIE_EDGES, MARGINAL_EDGES, TINY

Curves = tuple[Series, ...]


def signed_shades(weights: np.ndarray) -> np.ndarray:
    """Grays from 0 to 1, with weight 0 at mid gray and the largest magnitude at an end."""
    return 0.5 + 0.5 * weights / (float(np.abs(weights).max()) + TINY)


def stretch_contrast(gray: np.ndarray) -> np.ndarray:
    """The grays, of any shape, scaled to run from 0 to 1."""
    return (gray - gray.min()) / (float(np.ptp(gray)) + TINY)


def strip(tiles: Iterable[np.ndarray]) -> np.ndarray:
    """Shades side by side, with a white line between them."""
    return np.hstack([np.pad(tile, ((0, 0), (0, 1)), constant_values=1) for tile in tiles])[:, :-1]


def enlarge(shades: np.ndarray, height: int) -> np.ndarray:
    """With each pixel as a block, to stand beside finer tiles. `height` is a multiple of its own."""
    return shades.repeat(height // len(shades), axis=0).repeat(height // len(shades), axis=1)


def middle(gray: np.ndarray, name: str, side: int) -> tuple[np.ndarray, str]:
    """At most so many pixels each way, and a title that says so."""
    top, left = (max(length - side, 0) // 2 for length in gray.shape)
    return gray[top : top + side, left : left + side], f"The middle of {name}" if max(gray.shape) > side else name


def weight_tiles(title: str, weights: np.ndarray, labels: Sequence[str] = ()) -> Tiles:
    """A few tiles that select nothing, four to a row."""
    columns = min(len(weights), 4)
    return Tiles(title, tuple(signed_shades(tile) for tile in weights), tuple(labels), columns=columns)


def unit_shades(weights: np.ndarray) -> Iterable[np.ndarray]:
    """Each unit's `signed_shades`, as a strip if it has several."""
    return (strip(map(signed_shades, each)) if each.ndim == 3 else signed_shades(each) for each in weights)


def unit_tiles(title: str, shades: Iterable[np.ndarray], labels: Sequence[str] = (), columns: int = 0) -> Tiles:
    """One tile for each unit, which a click selects."""
    return Tiles(title, tiles := tuple(shades), tuple(labels), tuple(range(len(tiles))), columns)


def response_picture(title: str, responses: np.ndarray, unit: str = "response") -> Picture:
    """A map of responses, signed or not, on a scale that a few extreme ones do not flatten."""
    limit = float(np.quantile(np.abs(responses), 0.998) or np.abs(responses).max()) or 1.0
    if responses.min() < 0:
        return Picture(title, responses, ColourScale(unit, -limit, limit, "diverging"))
    return Picture(title, responses, ColourScale(unit, 0, limit, "magma"))


def density_series(label: str, density: np.ndarray, colour: int | None = 0) -> Series:
    """The output of `dependence.marginal`, less the empty bins, which a logarithmic axis cannot show."""
    return Series(label, dependence.centres(MARGINAL_EDGES)[density > 0], density[density > 0], colour=colour)


def marginal_plot(title: str, *series: Series) -> Plot:
    """Densities on a logarithmic axis, beside the Gaussian's."""
    values = np.linspace(-4.5, 4.5, 91)
    gaussian = Series("Gaussian", values, np.exp(-(values**2) / 2) / np.sqrt(2 * np.pi), "dashed", None)
    return Plot(title, "response (standard deviations)", "density", (*series, gaussian), log_y=True)


def bowtie_plot(title: str, histogram: np.ndarray, given: str, child: str, curves: Curves = ()) -> Plot:
    """The output of `dependence.bowtie`, under any fitted curves."""
    limits = float(BOWTIE_EDGES[0]), float(BOWTIE_EDGES[-1])
    scale = ColourScale("share of the column's peak", 0, 1, "gray")
    return Plot(title, given, child, curves, scale=scale, backdrop=histogram, extent=(*limits, *limits), square=True)


def pair_sheet(
    names: list[str], responses: np.ndarray, note: str = "", densities: Curves = (), spreads: Curves = ()
) -> Sheet:
    """Marginals and bow-tie of two units' responses (n, 2), with any fitted curves, beside independent controls."""
    first, second = responses.T
    rng = np.random.default_rng(0)
    shuffled, noise = rng.permutation(second), rng.standard_normal((2, len(first)))
    ratio = dependence.bowtie_ratio(dependence.regress_out(second, first), first)
    energy = dependence.energy_correlations(np.column_stack([first, second, shuffled]))[0]
    caption = (
        f"Over {len(first):,} patches: correlation {dependence.correlations(responses)[0, 1]:z.2f}, energy correlation "
        f"{energy[1]:z.2f} ({energy[2]:z.2f} when shuffled), bow-tie ratio {ratio:,.1f} (1 if independent). "
        f"The first is regressed out of the second. {note}"
    )
    marginals = [density_series(name, dependence.marginal(responses[:, k]), k) for k, name in enumerate(names)]
    panes = (
        marginal_plot("Marginals", *marginals, *densities),
        bowtie_plot("The second, given the first", dependence.bowtie(second, first), names[0], names[1], spreads),
        bowtie_plot("Gaussian noise", dependence.bowtie(noise[1], noise[0]), "one sample", "another"),
    )
    return Sheet(f"{names[0]} and {names[1]}", caption.strip(), panes, columns=3)
