"""Choosing fonts for text, measuring it and wrapping it. Lengths are in points."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

FAMILY = "DejaVu Sans"
"""It comes with Matplotlib, so that a figure is the same on every machine."""
MONOSPACE = "DejaVu Sans Mono"
LEADING = 1.25
"""From one baseline to the next, in font sizes."""
ASCENT = 0.95
"""From the top of a line to its baseline, in font sizes."""

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with a mark in place of each character that neither fonts nor SVG can hold."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\t", " "))


@cache
def _family_with(character: str) -> str:
    """An installed family that has `character`; FAMILY if that has it, or if none does."""
    if character.isascii():
        return FAMILY
    regular = {
        # A collection's first face is its maker's choice.
        ("Sans" not in entry.name, entry.index, entry.name)
        for entry in fontManager.ttflist
        if (entry.style, entry.weight) == ("normal", 400)
        and not entry.name.startswith(("Last Resort", "cm", "STIX"))  # placeholders, or TeX's own encodings
        and os.access(entry.fname, os.R_OK)  # Matplotlib's list outlives fonts that are uninstalled
    }
    for family in (FAMILY, *(name for *_, name in sorted(regular))):
        if _face(family).get_char_index(ord(character)):
            return family
    return FAMILY


def _face(family: str) -> FT2Font:
    return get_font(findfont(FontProperties(family=[family])))


@cache
def _is_cff(family: str) -> bool:
    """Whether its outlines are PostScript's, as Noto Sans CJK's are. Only those have so short a `maxp` table."""
    table = _face(family).get_sfnt_table("maxp")
    return table is None or table["version"] < (1, 0)


def embeddable(text: str) -> bool:
    """Whether all its fonts are TrueType. Matplotlib embeds any other as if it were, which makes a malformed PDF."""
    return text.isascii() or not any(_is_cff(_family_with(character)) for character in text)


def font_for(text: str, size: float, bold: bool = False, family: str = FAMILY) -> FontProperties:
    """A font that falls back to whichever families `text` needs."""
    others = sorted({_family_with(character) for character in text} - {FAMILY}, key=lambda name: (_is_cff(name), name))
    families = list(dict.fromkeys([family, FAMILY, *others, "sans-serif"]))
    # Few fallback families have a bold face.
    return FontProperties(family=families, size=size, weight="bold" if bold and not others else "normal")


@cache
def advance(character: str, bold: bool = False, family: str = FAMILY) -> float:
    """In font sizes. Between two bars, since the extent of a lone character leaves out its margins."""
    font = font_for(character, 100, bold, family)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] for text in (f"|{character}|", "||")
    )
    return (with_it - without) / 100


@lru_cache(1 << 14)
def text_width(text: str, size: float, bold: bool = False, family: str = FAMILY) -> float:
    """The width of the longest line."""
    lines = printable(text).split("\n")
    return size * max(sum(advance(character, bold, family) for character in line) for line in lines)


def wrap_text(text: str, width: float, size: float, bold: bool = False, family: str = FAMILY) -> list[str]:
    """Lines no wider than `width`, broken at spaces. A word that is wider is cut, by choice after /, - or _."""

    def broken(paragraph: str) -> Iterator[str]:
        start, used = 0, 0.0
        for end, character in enumerate(paragraph):
            used += size * advance(character, bold, family)
            if used > width + 1e-6 and end > start and character != " ":
                space, joint = (max(paragraph.rfind(mark, start, end) for mark in marks) for marks in (" ", "/-_"))
                cut = next((place + 1 for place in (space, joint) if place > start), end)
                yield paragraph[start:cut].rstrip()
                start, used = cut, text_width(paragraph[cut : end + 1], size, bold, family)
        yield paragraph[start:]

    return [line for paragraph in printable(text).split("\n") for line in broken(paragraph)] if text else []


def literal(text: str) -> dict[str, Any]:
    """Properties under which a Text shows `text` as typed. Ordinary text gets none that would hinder restyling it."""
    properties: dict[str, Any] = {"usetex": False, "parse_math": "$" not in text}
    return properties if text.isascii() else properties | {"family": font_for(text, 1).get_family()}
