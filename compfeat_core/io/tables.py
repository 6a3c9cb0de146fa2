"""CSV: the one reader, of tables as spreadsheets save them, and the one writer."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard, Output
from compfeat_core.runtime.files import Location
from compfeat_core.runtime.job import checkpoint

DELIMITERS = ",;\t"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251"]
"""Each further code page makes more short tables be taken for the wrong one."""
BETWEEN_WORDS = re.compile(rb"(?<![\x80-\xff])[\t-@_]")
"""Digits and punctuation become spaces for chardet, which learned from prose. After an accent they mislead less."""
NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r])")
"""Text that is written behind one more apostrophe, so that a spreadsheet does not run it."""


def read_text(path: Location) -> str:
    """The text of a file, in whichever of the usual encodings it was saved."""
    from chardet import detect

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise CompfeatError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    words = BETWEEN_WORDS.sub(b" ", content)
    encoding = detect(words, include_encodings=ENCODINGS, max_bytes=len(words) + 1)["encoding"]
    return content.decode(encoding or "utf-8", "replace")


def read_table(path: Location, columns: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, str]]:
    """Those columns of each row that is not empty. The header is the first row that names them all, in any case."""
    name, text = Path(path).name, read_text(path)
    try:
        for delimiter in DELIMITERS:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            rows = (list(map(_read_cell, row)) for row in reader)
            for row in rows:
                header = [cell.casefold() for cell in row]
                if set(columns) <= set(header):
                    places = {column: header.index(column) for column in (*columns, *optional) if column in header}
                    table = ({key: row[at] if at < len(row) else "" for key, at in places.items()} for row in rows)
                    return [row for row in table if any(row.values())]
    except csv.Error as error:
        raise CompfeatError(f"{name} is not a CSV file ({error}).") from None
    raise CompfeatError(f"{name} has no header row with the columns {', '.join(columns)}: save it as CSV with those.")


def table_output(name: str, columns: Sequence[str] | None = None) -> Output:
    """Tables of one kind, which a header of just these columns shows. Until they are known, any header might."""

    def recognizes(path: Path) -> bool:
        if columns is None:
            return True
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file, suppress(csv.Error):
            rows = csv.reader(file)
            return next(rows, []) == list(map(_write_cell, columns)) and all(len(row) == len(columns) for row in rows)
        return False

    return Output(f"table of {name}", recognizes, "holds something other than this table")


def write_table(
    path: Location, name: str, columns: Sequence[str], rows: Iterable[Iterable[object]], guard: Guard
) -> None:
    """Write a table of the kind `name`, as UTF-8 with the byte-order mark that Excel needs."""
    with guard.open(path, table_output(name, columns)) as file:
        file.write(codecs.BOM_UTF8)
        file.writelines(line.encode("utf-8", "replace") for line in csv_lines(columns, rows))


def csv_lines(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The header and each row as CSV, with its line end. NaN is an empty cell, and no text is a formula."""
    writer = csv.writer(line := io.StringIO())
    for row in chain([columns], rows):
        checkpoint()
        writer.writerow(map(_write_cell, row))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def normalize_name(name: str) -> str:
    """Equal for names that read the same: a Mac stores é as two characters, and a keyboard types it as one."""
    return unicodedata.normalize("NFC", NO_BREAK_SPACE.sub(" ", name).strip())


def _read_cell(cell: str) -> str:
    cell = cell.strip()
    return normalize_name(cell.removeprefix("'") if FORMULA.match(cell) else cell)


def _write_cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) else value
    return "" if value != value else value
