"""The one way to declare a Numba kernel. Importing Numba is slow, so modules of kernels are imported on use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache

from compfeat_core.runtime.files import try_folder
from compfeat_core.runtime.source_digest import module_fingerprint


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL; `Job.map` supplies the threads.

    Numba's own `parallel=True` aborts on its fallback threading layer when two threads call it.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder for the cache is writable
            compiled._cache = _Cache(function)
        return compiled

    return compile_lazily


class _Locator:
    """Mixed into each of Numba's ways to find a folder for the cache."""

    get_cache_path: Callable[[], str]

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)  # type: ignore[call-arg]
        self._module = function.__module__

    def get_source_stamp(self) -> str:
        """Numba watches only the kernel's own file, though it compiles in kernels and constants from others."""
        return module_fingerprint(self._module)

    def ensure_cache_path(self) -> None:
        """Numba tries with `tempfile`, which on Windows retries for hours in a folder that it may not write."""
        folder = Path(self.get_cache_path())
        folder.mkdir(parents=True, exist_ok=True)
        try_folder(folder)


class _Entries(CompileResultCacheImpl):
    _locator_classes = tuple(type(way.__name__, (_Locator, way), {}) for way in CompileResultCacheImpl._locator_classes)


class _Cache(FunctionCache):
    """A cache that cannot be read or written costs a compilation, and no more."""

    _impl_class = _Entries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged file can raise anything
            self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save_overload(signature, compiled)
        except Exception:
            self.flush()  # the index is written first, and may now point to the code of an older source

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()
