"""What a search by example is asked: its box, its name and its marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Options, setting
from compfeat_core.tasks.find.boxes import split_name

BOX_SETTINGS = ("example", "right_hit", "wrong_hit")


@dataclass(frozen=True)
class Search:
    """One example with its marks. Each box is written IMAGE,LEFT,TOP,WIDTH,HEIGHT."""

    name: str
    box: str
    right: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()


def _boxes(label: str, help: str) -> Any:
    help = f"{help}, as IMAGE,LEFT,TOP,WIDTH,HEIGHT in the source's pixels, and =NAME of the search if it has one."
    return setting((), label, help, when=lambda _: False, hand_work=label.lower())


class FindSettings(Options):
    """The searches, as three lists of boxes. A mark names its search, unless there is only one."""

    example: tuple[str, ...] = _boxes("Example", "A box to find the like of")
    right_hit: tuple[str, ...] = _boxes("Right hit", "Another place where an example occurs")
    wrong_hit: tuple[str, ...] = _boxes("Wrong hit", "A place that only looks like an example")
    max_hits: int = setting(120, "Most hits", "How many places to list for each example.", low=1, high=5000)


def searches_of(settings: FindSettings) -> list[Search]:
    """The searches in the settings. One without a name is called by its number. A mark of no search is refused."""
    examples = [(box, name or str(n)) for n, (box, name) in enumerate(map(split_name, settings.example), 1)]
    marks: dict[str, tuple[list[str], list[str]]] = {name: ([], []) for _, name in examples}
    for kind, listed in enumerate((settings.right_hit, settings.wrong_hit)):
        for box, name in map(split_name, listed):
            if not name and len(examples) != 1:
                raise CompfeatError(f"With {len(examples):,} examples, a mark must name its own, as in {box}=1.")
            if name and name not in marks:
                raise CompfeatError(f"The mark {box} is for the search “{name}”, and no example has that name.")
            marks[name or examples[0][1]][kind].append(box)
    return [Search(name, box, *map(tuple, marks[name])) for box, name in examples]


def as_settings(searches: Sequence[Search]) -> dict[str, tuple[str, ...]]:
    """The values of BOX_SETTINGS that hold these searches. Those with marks must have names of their own."""
    marked = [each.name for each in searches if each.right or each.wrong]
    if shared := [name for name in marked if sum(each.name == name for each in searches) > 1]:
        raise CompfeatError(f"Two searches are called “{shared[0]}”, and would share their marks: rename one.")
    return {
        "example": tuple(f"{each.box}={each.name}" for each in searches),
        "right_hit": tuple(f"{box}={each.name}" for each in searches for box in each.right),
        "wrong_hit": tuple(f"{box}={each.name}" for each in searches for box in each.wrong),
    }


def with_new_search(searches: Sequence[Search], box: str) -> list[Search]:
    """The searches, and then one for `box`, under the first free name."""
    taken = {each.name for each in searches}
    names = (f"Search {number}" for number in range(len(searches) + 1, 2 * len(searches) + 2))
    return [*searches, Search(next(name for name in names if name not in taken), box)]
