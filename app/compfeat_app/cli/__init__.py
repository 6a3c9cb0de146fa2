"""The `compfeat` command. Qt is imported only when the window is asked for."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status for `arguments`. With none given it is the whole program, and ends the process."""
    if arguments is not None:
        from compfeat_app.cli.commands import exit_status

        return exit_status(list(arguments))
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
        gc.disable()  # importing makes many objects and no garbage
        from compfeat_app.cli.commands import exit_status

        gc.freeze()
        gc.enable()
        status = exit_status(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    # An orderly exit would wait for abandoned threads, such as one that is compiling, and then take Numba apart.
    os._exit(status)
