"""Numbers as people read them, the same in the window, the terminal and the figures."""

from collections.abc import Sequence

MAX_NAMES_LISTED = 3


def format_number(value: float) -> str:
    """Three significant digits, or a whole number with separators."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}".replace("e-0", "e-")


def format_short(value: float) -> str:
    """A number in few characters, such as "1.2M", for labels whose width sets the pitch of a grid."""
    if abs(value) >= 1e5:
        return f"{value / 1e6:.3g}M" if abs(value) >= 999_500 else f"{value / 1e3:.0f}k"
    style = ",.0f" if abs(value) >= 10 else ".3g" if abs(value) >= 0.01 else ".1e" if 0 < abs(value) < 1e-3 else ".2g"
    return format(value, style).replace("e-0", "e-")


def format_percent(share: float) -> str:
    """ "12.3%" for 0.1234."""
    return f"{100 * share:.3g}%"


def format_count(number: int, noun: str, plural: str = "") -> str:
    """ "1 image" or "1,200 images". `plural` is for a noun that does not just take an s."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_names(names: Sequence[str]) -> str:
    """ "a", "a and b", or "a, b, c and 7 more"."""
    shown = list(names[:MAX_NAMES_LISTED])
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
