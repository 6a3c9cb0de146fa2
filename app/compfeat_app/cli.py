"""The `compfeat` command. Qt is imported only when the window is asked for."""

import io
import os
import sys
from collections.abc import Sequence

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `compfeat show | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _dispatch(arguments: list[str]) -> int:
    from compfeat_app.terminal.commands import COMMANDS
    from compfeat_app.terminal.parser import command_parser, window_paths
    from compfeat_core.errors import Cancelled, CompfeatError

    try:
        if not arguments or (arguments[0] not in COMMANDS and not arguments[0].startswith("-")):
            paths = window_paths(arguments)
            from compfeat_app.launch import open_window

            return open_window(paths)
        options = command_parser().parse_args(arguments)
        COMMANDS[options.command](options)
        sys.stdout.flush()
    except CompfeatError as error:
        print(f"compfeat: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("compfeat: There is not enough memory: use fewer images or a smaller --max-side.", file=sys.stderr)
        return BAD_INPUT
    except Cancelled:
        return INTERRUPTED
    return 0
