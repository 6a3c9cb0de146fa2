"""The histogram of codes, the suspicious patches and the representatives."""

import numpy as np

from compfeat_core.figures.sheets import Plot, Series, Sheet, Table, Tiles
from compfeat_core.patches.mixture import entropy
from compfeat_core.patches.representatives import Patches
from compfeat_core.text import format_count, format_percent


def histogram_plot(patches: Patches) -> Plot:
    """A point's item is its code."""
    frequencies, count = patches.frequencies, patches.format.count
    chosen = np.isin(np.arange(count), patches.representatives)
    suspicious = np.isin(np.arange(count), patches.suspicious)

    def points(label: str, members: np.ndarray, colour: int | None) -> Series:
        codes = np.flatnonzero(members & (frequencies > 0))
        return Series(label, codes, frequencies[codes], "points", colour, items=codes)

    series = (
        points("other", ~suspicious & ~chosen, None),
        points("suspicious", suspicious & ~chosen, 0),
        points("representative", chosen, 3),
        Series(f"chance, 1/{count:,}", np.array([0, count - 1]), np.full(2, 1 / count), "dashed", 2),
    )
    title = f"How often each patch occurs (entropy {entropy(frequencies):.2f} of {np.log2(count):.3g} bits)"
    return Plot(title, "patch code", "frequency", series, log_y=True)


def suspicious_tiles(patches: Patches, top: int = 0) -> Tiles:
    codes = patches.suspicious
    title = format_count(len(codes), "suspicious patch", "suspicious patches")
    return _tiles(patches, codes[: top or None], title + (f" (the first {top:,})" if 0 < top < len(codes) else ""))


def representative_tiles(patches: Patches) -> Tiles:
    return _tiles(patches, patches.representatives, format_count(len(patches.representatives), "representative"))


def patches_sheet(patches: Patches, top: int = 0) -> Sheet:
    panes = (histogram_plot(patches), suspicious_tiles(patches, top), representative_tiles(patches))
    caption = "A patch is suspicious when it occurs more often than chance. Labels give its code and its frequency."
    return Sheet("Patches", caption, panes, columns=1, table=_table(patches, np.flatnonzero(patches.counts)))


def histogram_sheet(patches: Patches) -> Sheet:
    caption = "Every overlapping window is counted. Patches above the dashed line are suspicious."
    table = _table(patches, np.flatnonzero(patches.counts))
    return Sheet("Patch frequencies", caption, (histogram_plot(patches),), table=table)


def suspicious_sheet(patches: Patches, top: int = 0) -> Sheet:
    caption = "The patches that occur more often than chance, with their codes and frequencies."
    table = _table(patches, patches.suspicious)
    return Sheet("Suspicious patches", caption, (suspicious_tiles(patches, top),), table=table)


def representatives_sheet(patches: Patches) -> Sheet:
    caption = "The patches that the mixture's states stand for, with their codes and frequencies."
    table = _table(patches, patches.representatives)
    return Sheet("Representative patches", caption, (representative_tiles(patches),), table=table)


def _tiles(patches: Patches, codes: np.ndarray, title: str) -> Tiles:
    labels = tuple(
        f"{code}\n{format_percent(share)}" for code, share in zip(codes, patches.frequencies[codes], strict=True)
    )
    return Tiles(title, tuple(patches.format.pictures(codes)), labels, tuple(codes.tolist()))


def _table(patches: Patches, codes: np.ndarray) -> Table:
    columns = {
        "code": codes,
        "count": patches.counts[codes],
        "frequency": patches.frequencies[codes],
        "suspicious": np.isin(codes, patches.suspicious),
        "representative": np.isin(codes, patches.representatives),
    }
    return Table.from_columns(columns)
