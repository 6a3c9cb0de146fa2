"""The table of docs/method.md, from the thesis's equations to their functions."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/method.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| ((?:equation|section) .*?) \| .*? \| `([\w.]+)` \|", PAGE, re.MULTILINE)


@pytest.mark.parametrize(("citations", "name"), ROWS)
def test_each_function_exists_and_cites_its_number(citations, name):
    docstring = pkgutil.resolve_name(f"compfeat_core.{name}").__doc__.lower()
    assert set(citations.split(", ")) <= set(re.findall(r"(?:equation|section) \d+(?:\.\d+)*", docstring))


def test_each_equation_that_is_implemented_has_one_function():
    numbers = [int(number) for citations, _ in ROWS for number in re.findall(r"equation (\d+)", citations)]
    assert sorted(numbers) == [1, 2, 3, 5, 6, 7, 9, 10, 11]


def test_the_tests_that_hold_restatements_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", PAGE)
    assert named
    for file, test in named:
        assert f"def {test}(" in (ROOT / "tests" / file).read_text(encoding="utf-8")
