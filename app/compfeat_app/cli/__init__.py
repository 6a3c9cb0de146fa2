"""The `compfeat` command. Qt is imported only when the window is asked for."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from typing import TextIO, cast

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status for `arguments`. With none given it is the whole program, and ends the process."""
    if arguments is not None:
        return _status(list(arguments))
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
        gc.disable()  # importing makes many objects and no garbage
        import compfeat_app.cli.commands  # noqa: F401

        gc.freeze()
        gc.enable()
        status = _status(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    # An orderly exit would wait for abandoned threads, such as one that is compiling, and then take Numba apart.
    os._exit(status)


def _status(arguments: list[str]) -> int:
    from compfeat_app.cli.progress import Forgiving

    with redirect_stderr(cast(TextIO, Forgiving(sys.stderr or io.StringIO()))):
        return _attempt(arguments)


def _attempt(arguments: list[str]) -> int:
    from compfeat_app.cli.progress import warn
    from compfeat_core.errors import Cancelled, CompfeatError

    try:
        return _dispatch(arguments)
    except (Cancelled, KeyboardInterrupt):
        return INTERRUPTED
    except BrokenPipeError:  # as in `compfeat show | head`
        return 0
    except CompfeatError as error:
        warn(str(error))
    except MemoryError:
        warn("There is not enough memory: use fewer images or a smaller --max-side.")
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:  # its broken pipe
            return 0
        warn(f"The system refused: {error}.")
    return BAD_INPUT


def _interrupt() -> None:
    raise KeyboardInterrupt


def _dispatch(arguments: list[str]) -> int:
    from compfeat_app.cli.commands import all_commands
    from compfeat_app.cli.parser import window_paths
    from compfeat_app.cli.progress import on_interrupt

    known = all_commands()
    if not arguments or (arguments[0] not in known.names and not arguments[0].startswith("-")):
        paths = window_paths(arguments)
        from compfeat_app.shell.launch import open_window

        return open_window(paths)
    options = known.parse(arguments)
    with on_interrupt(_interrupt):
        options.do(options)
    print(end="", flush=True)
    return 0
