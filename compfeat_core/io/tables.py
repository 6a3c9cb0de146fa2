"""CSV: the one reader, of tables as spreadsheets save them, and the one writer."""

import codecs
import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.files import Location
from compfeat_core.io.outputs import Guard, Output
from compfeat_core.job import checkpoint

DELIMITERS = ",;\t"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
FORMULA_SIGNS = tuple("=+-@＝＋－＠")


def read_table(path: str | os.PathLike[str], columns: Sequence[str]) -> list[dict[str, str]]:
    """Those columns of each row that is not empty. The header is the first row that names them all, in any case."""
    from charset_normalizer import from_bytes

    name = Path(path).name
    try:
        text = str(from_bytes(Path(path).read_bytes(), cp_isolation=ENCODINGS, threshold=1).best() or "")
        for delimiter in DELIMITERS:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            rows = ([cell.strip() for cell in row] for row in reader)
            for row in rows:
                header = [cell.casefold() for cell in row]
                if set(columns) <= set(header):
                    places = {column: header.index(column) for column in columns}
                    table = ({key: row[at] if at < len(row) else "" for key, at in places.items()} for row in rows)
                    return [row for row in table if any(row.values())]
    except OSError as error:
        raise CompfeatError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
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
            return next(rows, []) == list(map(_cell, columns)) and all(len(row) == len(columns) for row in rows)
        return False

    return Output(f"table of {name}", recognizes, "holds something other than this table")


def write_table(path: Location, name: str, columns: Sequence[str], rows: Iterable[Iterable[Any]], guard: Guard) -> None:
    """Write a table of the kind `name`, as UTF-8 with the byte-order mark that Excel needs."""
    with guard.open(path, table_output(name, columns)) as file:
        file.write(codecs.BOM_UTF8)
        file.writelines(line.encode("utf-8", "replace") for line in csv_lines(columns, rows))


def csv_lines(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """The header and each row as CSV, with its line end. NaN is an empty cell, and no text is a formula."""
    writer = csv.writer(line := io.StringIO())
    for row in chain([columns], rows):
        checkpoint()
        writer.writerow(map(_cell, row))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A leading apostrophe makes a spreadsheet take the rest as text.
        return "'" + value if value.lstrip().startswith(FORMULA_SIGNS) or value.startswith(("\t", "\r")) else value
    return "" if value != value else value
