"""The one way to declare a Numba kernel. Importing Numba is slow, so modules of kernels are imported on use."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

from compfeat_core.runtime.files import try_folder
from compfeat_core.runtime.source_digest import module_fingerprint

_config_lock = threading.Lock()


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL; `Job.map` supplies the threads.

    Numba's own `parallel=True` aborts on its fallback threading layer when two threads call it. And Numba watches only
    a kernel's own file, so the code is cached in a folder that is named by a digest of all that the module imports.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, **options)(function)
        with _config_lock, suppress(OSError):  # with no folder to write in, it is compiled at each start
            chosen = numba.config.CACHE_DIR
            folder = Path(chosen or user_cache_path("compfeat", False), module_fingerprint(function.__module__)[:16])
            folder.mkdir(parents=True, exist_ok=True)
            try_folder(folder)
            numba.config.CACHE_DIR = str(folder)
            try:
                compiled._cache = _ForgivingCache(function)
            finally:
                numba.config.CACHE_DIR = chosen
        return compiled

    return compile_lazily


class _ForgivingCache(FunctionCache):
    """What `cache=True` sets up, but a damaged file or a full disk costs a compilation where that would raise."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # a damaged file can raise anything
            return super().load_overload(signature, context)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
