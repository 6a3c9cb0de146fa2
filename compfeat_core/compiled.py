"""The one way to declare a Numba kernel. Importing Numba is slow, so modules of kernels are imported on use."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL; `Job.map` supplies the threads.

    Numba's own `parallel=True` aborts on its fallback threading layer when two threads call it.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # no folder for the cache is writable
            return numba.njit(nogil=True, **options)(function)

    return compile_lazily
