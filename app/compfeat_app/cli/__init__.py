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
    from compfeat_app.cli.progress import BrokenPipeSafeStream

    with redirect_stderr(cast(TextIO, BrokenPipeSafeStream(sys.stderr or io.StringIO()))):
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
    from compfeat_app.cli.commands import carry_out
    from compfeat_app.cli.parser import main_parser
    from compfeat_app.cli.progress import on_interrupt
    from compfeat_core.api.verbs import all_verbs
    from compfeat_core.errors import CompfeatError
    from compfeat_core.images.runs import is_sample

    if arguments and arguments[0] in all_verbs():
        with on_interrupt(_interrupt):
            carry_out(all_verbs()[arguments[0]], arguments[1:])
        print(end="", flush=True)
        return 0
    if arguments == ["--add-to-menu"]:
        from compfeat_app.shell.desktop import add_to_menu

        print(add_to_menu())
        return 0
    if arguments and arguments[0].startswith("-"):
        main_parser(all_verbs().values()).parse_args(arguments)
    for path in arguments:
        if not is_sample(path) and not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise CompfeatError(f"There is no command, file or folder called {path} (see `compfeat --help`).")
    from compfeat_app.shell.launch import open_window

    return open_window(arguments)
