"""What a script passes to the API: accepted if it is plainly meant, and otherwise refused in a sentence."""

import os
from pathlib import Path
from typing import Any, TypeVar

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Option, Run
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment

T = TypeVar("T")
SIDE = Option(1, "A sample's side", "", low=1, high=1_000_000)
ORDER = Option(1, "The order", "", low=1, high=1_000_000)
SEED = Option(0, "The seed", "", high=2**128)
FLIP_RATE = Option(0.0, "The share of flipped pixels", "", high=1)


def as_run(given: Any, name: str = "run") -> Run:
    """An experiment stands for its run in view."""
    if isinstance(given, Experiment):
        return given.run
    if isinstance(given, str | os.PathLike):
        raise CompfeatError(f"`{name}` must be a Run, not a path: `load` or `learn` makes one.")
    return of_type(Run, given, name)


def as_other(given: Any) -> Run | None:
    return None if given is None else as_run(given, "against")


def as_experiment(given: Any) -> Experiment:
    if isinstance(given, str | os.PathLike):
        given = as_run(given)
    return given if isinstance(given, Experiment) else Experiment(given)


def as_job(given: Any) -> Job:
    return Job() if given is None else of_type(Job, given, "job")


def as_order(given: Any) -> int | None:
    return None if given is None else ORDER.checked(given)


def as_seed(given: Any) -> Any:
    """None is a fresh one each time, as in NumPy."""
    return None if given is None else SEED.checked(given)


def as_shape(given: Any) -> tuple[int, int]:
    """One number is a square."""
    sides = [SIDE.checked(side) for side in (given if hasattr(given, "__len__") else (given, given))]
    if len(sides) != 2:
        raise CompfeatError(f"`shape` must be a height and a width, not {given!r}.")
    return sides[0], sides[1]


def as_path(given: Any, name: str = "path") -> Path:
    if not isinstance(given, str | bytes | os.PathLike) or not given or "\0" in os.fsdecode(given):
        raise CompfeatError(f"`{name}` must be the path of a file or folder, not {_described(given)}.")
    return Path(os.fsdecode(given))


def of_type(kind: type[T], given: Any, name: str) -> T:
    if not isinstance(given, kind):
        raise CompfeatError(
            f"`{name}` must be {'text' if kind is str else f'a {kind.__name__}'}, not {_described(given)}."
        )
    return given


def _described(given: Any) -> str:
    return repr(given) if isinstance(given, str | int | float | None) else f"a {type(given).__name__}"
