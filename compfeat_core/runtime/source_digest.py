"""Digests of our own source, which tell whether compiled code, or another machine's Compfeat, is the same as this."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path


@cache
def core_fingerprint() -> str:
    """Of the whole core. The version's number does not change with every edit, and this does."""
    return _digest(Path(__file__).parents[1].rglob("*.py"))


@cache
def module_fingerprint(name: str) -> str:
    """Of an imported module, and all of its own package that it imports at the top, directly or not."""
    found, new = set(), {name}
    while new:
        found |= new
        new = {imported for module in new for imported in _imports(module)} - found
    return _digest(map(_file, found))


@cache
def _imports(name: str) -> set[str]:
    names: set[str] = set()
    for statement in ast.parse(_file(name).read_bytes()).body:
        if isinstance(statement, ast.Import):
            names |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            names |= {str(statement.module), *(f"{statement.module}.{alias.name}" for alias in statement.names)}
    return {each for each in names if each in sys.modules and each.split(".")[0] == name.split(".")[0]}


def _file(name: str) -> Path:
    return Path(str(sys.modules[name].__file__))


def _digest(files: Iterable[Path]) -> str:
    """Neither the files' order nor their line endings count, as both differ between systems."""
    return hashlib.sha256("\0".join(sorted(file.read_text("utf-8") for file in files)).encode()).hexdigest()
