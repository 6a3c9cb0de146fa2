"""A cache of arrays that is bounded in bytes and safe to share among threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from compfeat_core.images.raster import Raster

T = TypeVar("T")

ENTRY_BYTES = 500
"""What an entry is charged besides its arrays, so that small ones are bounded too."""


class ArrayCache:
    """Forgets what was used longest ago. Callers share the arrays, so they are made read-only."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.used = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        value = make()  # outside the lock, so that a slow decode holds up nobody else
        arrays = _arrays_in(value)
        for array in arrays:
            array.flags.writeable = False
        size = ENTRY_BYTES + sum(array.nbytes for array in arrays)
        with self._lock:
            if key not in self._entries and size <= self.capacity:
                self._entries[key] = value, size
                self.used += size
                while self.used > self.capacity:
                    self.used -= self._entries.popitem(last=False)[1][1]
        return value


def _arrays_in(value: Any) -> list[np.ndarray]:
    if isinstance(value, tuple):
        return [array for item in value for array in _arrays_in(item)]
    if isinstance(value, Raster):
        return [value.samples]
    return [value] if isinstance(value, np.ndarray) else []
