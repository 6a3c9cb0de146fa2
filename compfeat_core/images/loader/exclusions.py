"""The images that are left out, by name or by pattern."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate

from compfeat_core.io.tables import normalize_name
from compfeat_core.text import format_names


class Exclusions:
    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = dict.fromkeys(map(normalize_name, entries))
        self._patterns = {entry: re.compile(translate(entry)) for entry in self._entries if set(entry) & set("*?[")}
        self._used: set[str] = set()

    def meet(self, files: Iterable[str]) -> None:
        """The name of a file, or of one of its pages, is no pattern, whatever its characters."""
        if self._patterns:
            names = set(map(normalize_name, files))
            self._patterns = {
                entry: pattern
                for entry, pattern in self._patterns.items()
                if entry not in names and not (entry.rpartition("#")[0] in names and entry.rpartition("#")[2].isdigit())
            }

    def __contains__(self, name: str) -> bool:
        """A pattern is also tried on the name without its folders."""
        if not self._entries:
            return False
        name = normalize_name(name)
        tried = name, name.rpartition("/")[2]
        matching = [entry for entry, pattern in self._patterns.items() if any(map(pattern.match, tried))]
        matching += [name] * (name in self._entries)
        self._used.update(matching)
        return bool(matching)

    def notices(self) -> list[str]:
        """Once every name has been tried."""
        idle = [
            entry for entry in self._entries if entry not in self._used and entry.rpartition("#")[0] not in self._used
        ]
        return [f"Nothing was left out for {entry}, which matches no image." for entry in _few(idle)]


def _few(entries: list[str]) -> list[str]:
    return entries if len(entries) <= 10 else [format_names(entries)]
