"""Caches of what was derived from someone's images. They are large, so they go when the experiment closes."""

from collections.abc import Callable
from typing import Any, TypeVar

Cached = TypeVar("Cached", bound=Callable[..., Any])
_clearers: list[Callable[[], None]] = []


def on_release(clear: Callable[[], None]) -> Callable[[], None]:
    """Have `release_caches` call this function."""
    _clearers.append(clear)
    return clear


def releasable(function: Cached) -> Cached:
    """Have `release_caches` empty the cache of a function that `functools` or `cachetools` has wrapped."""
    on_release(function.cache_clear)  # type: ignore[attr-defined]
    return function


def release_caches() -> None:
    """Empty them all. A job that is still running keeps what it has taken."""
    for clear in _clearers:
        clear()
