"""Tables that users write, as spreadsheets save them."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

from compfeat_core.errors import CompfeatError

DELIMITERS = ",;\t"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
