"""Tells a table's delimiter and header from its first rows.

A header that is taken for data can invent a match, and data that is taken for a header can lose
one. So a row is dropped only on evidence, and a guess that may matter brings a warning.
"""

import re
from dataclasses import dataclass, replace

from hushgate import _core
from hushgate._caller import warn
from hushgate._cli.psi.request import Reading
from hushgate._cli.psi.target import extension
from hushgate._errors import InputError
from hushgate._values import tables
from hushgate._values.tables import Row, Table

_SAMPLE_ROWS, _SAMPLE_BYTES = 100, 1 << 16
_TOP_ROWS = 21
_LISTS, _TABLES = (".txt", ".lst", ".list"), (".csv", ".tsv", ".tab")
# The last word of the names that columns of keys, and those beside them, commonly have.
_COLUMN_NAME = re.compile(
    r"(?:[^\W\d_]+[ _.-]){0,3}(?:(?:customer|user|client|account|first|last|full|sur|rs|uu|gu)?"
    r"(?:id|key|name|e-?mail)|mail|address|phone|mobile|number|no|code|identifier|hash|user"
    r"|customer|client|account|member|patient|item|product|sku|value|word|gene|city|country|date"
    r"|dob|amount|ssn|iban|ip|url|domain|first|last)s?",
    re.IGNORECASE,
)


@dataclass(frozen=True, repr=False)
class Layout:
    """Where the table starts in a text, and how it is written."""

    dialect: str
    """The delimiter, which is empty for one key a line; or `vcf`."""
    preamble: bytes
    """What goes before the header in the output."""
    offset: int
    """Of the header, or of the first row if there is none."""
    line: int
    header: Row | None
    width: int
    doubt: str = ""

    def columns(self, path: str) -> Table:
        """For finding columns by name or number, and for naming them in messages."""
        blank = [("",) * self.width]
        return Table(path, self.dialect, self.header or (), blank, [self.line], False)


@dataclass(frozen=True, repr=False)
class _Sample:
    delimiter: str
    offsets: list[int]
    lines: list[int]
    rows: list[Row]
    fault: str | None


def find_layout(head: bytes, is_all: bool, path: str, reading: Reading) -> Layout:
    """`head` is the start of the text, or with `is_all` the whole of it."""
    declared = re.match(rb'"?sep=([^\w\r\n"\x80-\xff])"?[,;\t ]*(?:\r\n?|\n|\Z)', head, re.I)
    preamble = declared[0] if declared else b""
    skipped = len(preamble)
    if type(reading.header) is int:
        above = head.splitlines(keepends=True)[: reading.header - 1]
        if (skipped := max(skipped, sum(map(len, above)))) == len(head):
            raise InputError(f"{path} has no header on line {reading.header}; correct --header")
    body, breaks = head[skipped:], len(head[:skipped].splitlines())

    def sample(delimiter: str) -> _Sample:
        found, fault = _core.sample_rows(delimiter, body, is_all, _SAMPLE_ROWS)
        offsets, lines = [row[0] + skipped for row in found], [row[1] + breaks for row in found]
        rows = [tuple(cell.decode(errors="replace").strip() for cell in row[2]) for row in found]
        fault = fault and re.sub(r"\d+", lambda line: str(int(line[0]) + breaks), fault, count=1)
        return _Sample(delimiter, offsets, lines, rows, fault)

    if reading.delimiter is not None or declared:
        stated = declared[1].decode() if declared else ""
        choices = [sample(stated if reading.delimiter is None else reading.delimiter)]
    else:
        likely = sample(tables.guess_delimiter(body[:_SAMPLE_BYTES].decode(errors="replace")))
        if _is_list(likely, path, reading):
            likely = sample("")
        others = [mark for mark in [*",\t;|", ""] if mark != likely.delimiter]
        choices = [likely, *map(sample, others if reading.names else [])]

    if not choices[0].rows:
        if choices[0].fault or not is_all:
            raise InputError(f"{path}, {choices[0].fault or 'line 1: the first row is too long'}")
        warn(f"{path} is empty")
        return Layout(choices[0].delimiter, preamble, len(head), 1, None, 0)
    chosen, header = _choose(choices, path, reading)
    first = header or 0
    if header is None:
        width, names = len(chosen.rows[0]), None
    else:
        width, names = len(chosen.rows[header]), chosen.rows[header]
    layout = Layout(
        chosen.delimiter, preamble, chosen.offsets[first], chosen.lines[first], names, width
    )
    if header is None and reading.header is None and _may_be_header(chosen.rows):
        doubt = f"{path}, line {layout.line} is read as data; if it is a header, add --header yes"
        return replace(layout, doubt=doubt)
    return layout


def _is_list(sample: _Sample, path: str, reading: Reading) -> bool:
    """Whether the delimiter is only punctuation within keys that stand one on a line."""
    widths = list(map(len, sample.rows))
    if not sample.delimiter or not widths:
        return False
    # Titles are narrow, and then every row is wide.
    body = next((i for i, width in enumerate(widths) if width > 1), 0)
    has_header = _guess_header(sample, path) is not None
    if widths[body:].count(1) * 2 >= len(widths[body:]) or (body and not has_header):
        return not reading.names or widths[0] == 1
    is_told = has_header or reading.names or reading.header or sample.delimiter == "\t"
    return extension(path) in _LISTS and not is_told


def _choose(choices: list[_Sample], path: str, reading: Reading) -> tuple[_Sample, int | None]:
    """The right delimiter's sample, and the index of its header."""
    likely = choices[0]
    if reading.header is False:
        return likely, None
    # A number picks a column by its place, unless the header turns out to have it as a name.
    names = [name for name in reading.names if not re.fullmatch("[0-9]{1,3}", name)]
    for sample in choices if names else []:
        top = 1 if reading.header else _TOP_ROWS
        if (header := _named_header(sample.rows, names, top)) is not None:
            if any(_filled(row) >= _filled(sample.rows[header]) for row in sample.rows[:header]):
                warn(f"{path}: the rows above line {sample.lines[header]}, the header, are skipped")
            return sample, header
    if reading.header:
        return likely, 0
    header = _guess_header(likely, path)
    if names:  # One of them is missing, and the caller will list the columns that are there.
        if likely.fault:
            raise InputError(f"{path}, {likely.fault}")
        for i, row in enumerate(likely.rows[:_TOP_ROWS]):
            if any(tables.matches(row, name) for name in names):
                return likely, i
        return likely, 0 if header is None and tables.all_names(likely.rows[0]) else header
    if header is not None and not (header == 0 and _is_surely_header(likely.rows)):
        above = ", and the rows above it as titles" if header else ""
        warn(
            f"{path}, line {likely.lines[header]} is read as the header{above}; "
            "--header yes, no or LINE settles it"
        )
    return likely, header


def _named_header(rows: list[Row], names: list[str], top: int) -> int | None:
    found = [i for i, row in enumerate(rows[:top]) if all(tables.matches(row, n) for n in names)]
    # A lone cell may be a title that repeats the name of a column.
    wide = [i for i in found if _filled(rows[i]) > 1 and tables.all_names(rows[i])]
    if found and wide and _filled(rows[found[0]]) == 1:
        return wide[0]
    return found[0] if found else None


def _guess_header(sample: _Sample, path: str) -> int | None:
    rows, header, widest = sample.rows, None, 0
    for i, row in enumerate(rows[:_TOP_ROWS]):
        # A title is narrower than the header, or has a gap under it.
        after_gap = i > 0 and header is None and sample.lines[i] > sample.lines[i - 1] + 1
        is_under_title = after_gap and widest == 1 and " " in max(rows[0], key=len)
        if (_filled(row) > widest or is_under_title) and _has_column_name(rows[i:]):
            header = i
        widest = max(widest, _filled(row))
    # In a bare list, a word above numbers is more likely one more key.
    if header is None and len(rows) > 1 and (sample.delimiter or extension(path) in _TABLES):
        start = tables.data_start(rows, sample.lines, ())
        return start - 1 if start and not _is_like_data(rows[start - 1 :]) else None
    return header


def _has_column_name(rows: list[Row]) -> bool:
    """Whether the first row has a usual name of a column, and the rows below have none there."""
    if any(tables.is_value(cell) or "@" in cell for cell in rows[0]) and not tables.heads_values(
        rows
    ):
        return False
    return any(
        _COLUMN_NAME.fullmatch(cell)
        and not any(_COLUMN_NAME.fullmatch(row[i]) for row in rows[1:4] if i < len(row))
        for i, cell in enumerate(rows[0])
    )


def _is_surely_header(rows: list[Row]) -> bool:
    is_wide_with_names = sum(bool(_COLUMN_NAME.fullmatch(cell)) for cell in rows[0]) > 1
    return _has_column_name(rows) and (tables.heads_values(rows) or is_wide_with_names)


def _is_like_data(rows: list[Row]) -> bool:
    """Whether the first row comes again below, but for its digits."""
    first, *rest = ([re.sub(r"\d+", "0", cell) for cell in row] for row in rows)
    return first in rest


def _may_be_header(rows: list[Row]) -> bool:
    if len(rows[0]) > 1 and all(cell == str(i) for i, cell in enumerate(rows[0])):
        return True  # pandas numbers the columns that have no names.
    has_address = any("@" in cell for cell in rows[0])
    return any(map(tables.is_name, rows[0])) and not has_address and not _is_like_data(rows)


def _filled(row: Row) -> int:
    return sum(map(bool, row))
