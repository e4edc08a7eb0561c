"""From a file to a header and rows of text. Cells stay text here; `cells` makes them numbers.

Cells are private, so a message names a line and a column and never what they hold.
"""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from hushgate._errors import InputError

MAX_TEXT_BYTES = 256 << 20

Row = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of equal width, without blank ones, and with no spaces round the cells."""

    path: str
    delimiter: str
    """Empty if the file has one column and no `sep=` line."""
    header: Row
    """Empty if there is none."""
    rows: list[Row]
    lines: list[int]
    """The line on which each row starts, from 1."""
    may_have_header: bool
    """The first of `rows` could as well be a header: the caller must not guess."""

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def find(self, column: str) -> int:
        """The index of a column, given by its name or else by its number from 1."""
        found = matches(self.header, column)
        if len(found) == 1:
            return found[0]
        if not found and re.fullmatch("[0-9]{1,9}", column) and 1 <= int(column) <= self.width:
            return int(column) - 1
        problem = "several columns are named" if found else "there is no column"
        raise InputError(
            f"{self.path}: {problem} {column!r}; pick one by its name or number.\n{self.listing()}"
        )

    def listing(self) -> str:
        """The columns, as a sentence. A first row that may be data is never shown."""
        if not self.header:
            numbers = "only column is 1" if self.width == 1 else f"columns are 1 to {self.width}"
            return f"Line {self.lines[0]} is not clearly a header, so the {numbers}."
        shown = ", ".join(f"{i} {name[:60]!r}" for i, name in enumerate(self.header[:40], 1))
        more = f" and {self.width - 40} more" if self.width > 40 else ""
        return f"The columns are {shown}{more}."

    def place(self, row: int, column: int) -> str:
        """Where a cell is, to begin a message with."""
        name = f" ({self.header[column][:60]!r})" if self.header and self.header[column] else ""
        return f"{self.path}, line {self.lines[row]}, column {column + 1}{name}"


def read_table(path: str, names: Sequence[str] = ()) -> Table:
    """Reads delimited text. `names` are the columns wanted, which help to find the header."""
    return parse_table(read_text(path), path, names)


def parse_table(text: str, path: str, names: Sequence[str] = ()) -> Table:
    """As `read_table`, for text that was already read from `path`."""
    declared = re.match(r'"?sep=([^\w\r\n"])"?[,;\t ]*(?=[\r\n]|\Z)', text, re.IGNORECASE)
    if declared:
        text = text[declared.end() :]  # The line break stays, and with it the line numbers.
    delimiter = declared[1] if declared else guess_delimiter(text)
    rows, lines = _split(text, delimiter or ",", path)
    if not rows:
        raise InputError(f"{path} is empty; put the values in it")

    start = data_start(rows[:_SAMPLE_ROWS], lines, names)
    header = _trim(rows[start - 1]) if start else ()
    first_line = lines[max(start - 1, 0)]
    del rows[:start], lines[:start]
    if not header and not declared and delimiter == ",":
        _refuse_split_numbers(text, rows, f"{path}, line {first_line}, column 1")

    # Without a header, an empty last cell of the first row counts if other rows fill that column.
    width = len(header) or min(len(rows[0]), max(len(_trim(row)) for row in rows[:_SAMPLE_ROWS]))
    for i, row in enumerate(rows):
        if len(row) != width:
            if len(row) < width or any(row[width:]):
                count = len(_trim(row)) if len(row) > width else len(row)
                raise InputError(
                    f"{path}, line {lines[i]}, column {min(count, width) + 1}: the row has "
                    f"{count} cell(s), but line {first_line} has {width}.\n"
                    "Give each row the same cells, remove notes, and write numbers without commas."
                )
            rows[i] = row[:width]
    _warn_of_doubtful_header(header, rows, names, f"{path}, line {first_line}")
    unsure = not header and (all_names(rows[0]) or heads_values(rows[:_SAMPLE_ROWS]))
    return Table(path, delimiter, header, rows, lines, unsure)


def read_text(path: str) -> str:
    """A file's text: UTF-8, or what its byte-order mark says."""
    with open_input(path) as file:
        return text_of(file, path)


def text_of(file: BinaryIO, path: str) -> str:
    """As `read_text`, for a file that is open."""
    data = bytearray()
    # In pieces, because a pipe has no size to ask for.
    while piece := file.read(1 << 20):
        data += piece
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over {MAX_TEXT_BYTES >> 20} MiB; save it as .npy")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path} is a workbook or an archive; save the values as CSV UTF-8")
    encoding = "utf-16" if data.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = len(re.findall(r"\r\n?|\n", data[: error.start].decode(encoding, "replace"))) + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding.upper()} text; save it as CSV UTF-8"
        ) from None
    if "\0" in text:
        raise InputError(f"{path} is binary or in an unknown encoding; save it as CSV UTF-8")
    return text


@contextmanager
def open_input(path: str) -> Iterator[BinaryIO]:
    """Opens a file, and reports a failure to open or read it as an `InputError`."""
    try:
        with open(path, "rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a directory; name a file in it") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}); check the path and its permissions"
        ) from None


def is_value(cell: str) -> bool:
    """Whether a cell is meant as a number or a truth value, however it is dressed up."""
    return bool(_VALUE.fullmatch(cell)) and not _DATE_OR_ADDRESS.fullmatch(cell)


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or has what programs write for no value."""
    return cell.lower() in _MISSING


_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "."))
# The delimiter and the header are told from this many rows.
_SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 20

CURRENCY = re.compile(
    r"[a-z]{0,2}[$€£¥₹]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|rs\.?",
    re.IGNORECASE,
)
_UNIT = f"{CURRENCY.pattern}|%"
_VALUE = re.compile(
    rf"true|false|[-+]?0x[0-9a-f]+|[-+\u2212(']?(?:(?:{_UNIT})\s?-?)?[.,]?\d+"
    rf"(?:(?:[.,'\u2019]|\s+[-+]?|e[-+]?)\d+)*\.?(?:\s?(?:{_UNIT}))?[-)]?",
    re.IGNORECASE,
)
# What people and spreadsheets put where a value is missing or rough.
_PLACEHOLDER = re.compile(
    r"\W*(?:n\W?[ad]|nan|null|none|nil|inf|infinity|missing|unknown|undefined|empty|blank|error"
    r"|tb[acd]|pending|not \w+|no data|x{3,})\W*|#[a-z/0]+[!?]"
    r"|(?:about|approx|ca|over|under)\W+\d.*",
    re.IGNORECASE,
)
_DATE_OR_ADDRESS = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d.*|(?:[12]?\d?\d\.){3}[12]?\d?\d|[^\s@]+@\S+"
)


def guess_delimiter(text: str) -> str:
    """The delimiter that gives a row of numbers, or else the most rows of one width."""
    sample = text[: 1 << 20]

    def score(delimiter: str) -> tuple[bool, int]:
        reader = csv.reader(
            io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows: list[list[str]] = []
        with suppress(csv.Error):  # `_split` reports it, if this delimiter is the one.
            rows.extend(islice(filter(None, reader), _SAMPLE_ROWS))
        split = [[cell.strip() for cell in row] for row in rows if len(row) > 1]
        if len(split) * 2 < len(rows) - _MAX_TITLE_ROWS:
            return False, 0  # Punctuation in a few cells of one column.
        numeric = any(any(row) and all(map(is_value, filter(None, row))) for row in split)
        return numeric, max(Counter(map(len, split)).values(), default=0)

    # The comma loses a tie, because it is also a decimal mark.
    scores = {delimiter: score(delimiter) for delimiter in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] else ""


def _split(text: str, delimiter: str, path: str) -> tuple[list[Row], list[int]]:
    # Only a strict reader notices an open quote that swallows rows, but it also refuses spaces
    # after a closing quote.
    if '" ' in text:
        text = re.sub(rf'("[^"]*")(?: +(?=[{re.escape(delimiter)}\r\n]|\Z))?', r"\1", text)
    # This is how pandas writes a missing value in a table of one column.
    empty_cells = {
        number
        for number, line in enumerate(io.StringIO(text if '""' in text else "", newline=""), 1)
        if line.strip() == '""'
    }
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    lines, line = [], 1
    try:
        for cells in reader:
            row = tuple(map(str.strip, cells))
            if any(row) or (line in empty_cells and rows and len(rows[-1]) == 1):
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is misplaced or never closed, or a cell is over "
            f"{csv.field_size_limit():,} characters; mend the row"
        ) from None
    return rows, lines


def data_start(rows: list[Row], lines: list[int], names: Sequence[str]) -> int:
    """How many rows the titles and the header take: 0 unless there is evidence of a header."""
    start = widest = 0
    may_be_data = False
    for i, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        filled = sum(map(bool, row))
        # A title is narrower than the header. If it is not, only a gap under it, or the name of a
        # column, tells it from a header that has a row of words under it.
        after_gap = 0 < i < len(rows) - 1 and lines[i] - lines[i - 1] > lines[i + 1] - lines[i]
        stands_out = not may_be_data and (filled > widest or (filled == widest == 1 and after_gap))
        if _is_named(rows[i:], names) and filled >= widest:
            if filled > widest or heads_values(rows[i:]):
                start = i + 1
            if filled > 1:  # A lone cell may be a title that repeats the name of a column.
                break
        elif stands_out and all_names(row) and (len(rows) == 1 or heads_values(rows[i:])):
            start = i + 1
        is_title = any(is_name(cell) or re.search(r"\d [^\W\d]{4}", cell) for cell in row)
        if not is_title:
            break
        widest = max(widest, filled)
        # `Year:,2024` is a note, but `ann,5` may be a short row.
        may_be_data |= any(map(is_value, row)) and not row[0].endswith(":")
    return start


def _is_named(rows: list[Row], names: Sequence[str]) -> bool:
    """Whether the first row holds one of `names`, and not just by chance as a small number."""
    return any(
        matches(rows[0], name) and (not re.fullmatch("[0-9]{1,3}", name) or heads_values(rows))
        for name in names
    )


def heads_values(rows: list[Row]) -> bool:
    """Whether the first row has a name above a column that is mostly values."""
    for i, cell in enumerate(rows[0]):
        if is_name(cell):
            below = [row[i] for row in rows[1:] if i < len(row) and row[i]]
            values = sum(is_value(c) or bool(_DATE_OR_ADDRESS.fullmatch(c)) for c in below)
            if values and values >= sum(map(is_name, below)):
                return True
    return False


def all_names(row: Row) -> bool:
    """Whether a row reads as a header, allowing for a few names such as `Na` or `2nd`."""
    return not any(map(is_value, row)) and 2 * sum(map(is_name, row)) >= sum(map(bool, row))


def is_name(cell: str) -> bool:
    """Whether a cell could be the name of a column."""
    return bool(re.match(r"\W*[^\W\d]", cell)) and not (
        is_value(cell)
        or _PLACEHOLDER.fullmatch(cell)
        or _DATE_OR_ADDRESS.fullmatch(cell)
        or re.fullmatch("[0-9a-fA-F]{8,}", cell)
    )


def _refuse_split_numbers(text: str, rows: list[Row], place: str) -> None:
    """Refuses one column of `52,000` or `3,05`, which would pass for two columns."""

    def all_lines(pattern: str) -> bool:
        lines = filter(None, map(str.strip, io.StringIO(text, newline="")))
        return all(map(re.compile(pattern).fullmatch, lines))

    if all_lines(r"[-+]?[1-9]\d{0,2}(,\d{3})*(\.\d+)?") or (
        all_lines(r"[-+]?\d+,\d+") and any(row[1][0] == "0" and row[1] != "0" for row in rows)
    ):
        raise InputError(
            f"{place}: the commas may be inside numbers or between columns.\n"
            "Write the numbers without commas, or add a header or a first line `sep=,`."
        )


def _warn_of_doubtful_header(
    header: Row, rows: list[Row], names: Sequence[str], place: str
) -> None:
    if len(header) == 1 and not names and re.fullmatch(r"\D\d\d[\d.]*", header[0]):
        warnings.warn(f"{place} is read as a header; if it is a number, correct it", stacklevel=1)
    elif not header and len(rows[0]) > 1 and all(cell == str(i) for i, cell in enumerate(rows[0])):
        warnings.warn(
            f"{place} is read as data; if it numbers the columns, remove it", stacklevel=1
        )


def matches(header: Row, name: str) -> list[int]:
    """The columns of this name, or else those that differ from it only in case."""
    exact = [i for i, cell in enumerate(header) if cell and cell == name]
    loose = name.strip().casefold()
    return exact or [i for i, cell in enumerate(header) if cell and cell.casefold() == loose]


def _trim(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]
