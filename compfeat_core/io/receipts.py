"""A digest of each file that was written for this user, by which its later edits are told.

A table or a text has no room for a checksum, so these are kept with the user's application data. They can be deleted.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from compfeat_core.runtime.files import Location

INPUT = "input"
"""In place of a kind of output, for a file that was read into an experiment."""


class Receipt(NamedTuple):
    kind: str
    unchanged: bool


def write_receipt(path: Location, kind: str) -> None:
    """Note that the file, as it is now, is of that kind. A read-only home costs only the receipt."""
    with suppress(OSError):
        if Path(path).is_file():  # a pipe cannot be read twice
            (receipt := _receipt_of(path)).parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(f"{_digest(path)} {kind}", "utf-8")


def read_receipt(path: Location) -> Receipt | None:
    """What was last noted of the file at that place, if anything."""
    with suppress(OSError, ValueError):
        digest, kind = _receipt_of(path).read_text("utf-8").split(" ", 1)
        return Receipt(kind, digest == _digest(path))
    return None


def _receipt_of(path: Location) -> Path:
    place = os.fsencode(os.path.normcase(os.path.realpath(path)))
    return user_state_path("compfeat", appauthor=False) / "receipts" / hashlib.sha256(place).hexdigest()[:32]


def _digest(path: Location) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
