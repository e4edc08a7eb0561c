"""From text to numbers: one word, one column or a whole table. No integer is ever rounded."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate._errors import InputError
from hushgate._values.tables import CURRENCY, Table, is_missing, is_value

MAX_INTEGER_BITS = 65_536
MAX_WORD_ARRAY_BYTES = 1 << 30

Scalar = bool | int | float | str
Array = NDArray[Any]


class MissingValue(InputError):
    """A gap in a column. What else can be done about it is for the caller to add."""


def parse_scalar(word: str, place: str) -> Scalar:
    """The number or truth value that `word` spells, or else `word` itself."""
    number = _NUMBER.fullmatch(word)
    if not number:
        return _BOOLEANS.get(word.lower(), word)
    if number["float"]:
        if math.isinf(value := float(word)):
            raise InputError(f"{place}: the number is too large for float64; write it in full")
        return value
    return parse_integer(word, place)


def parse_integer(word: str, place: str) -> int:
    """A decimal or `0x` integer whose spelling the caller has checked."""
    base = 16 if "x" in word or "X" in word else 10
    if len(word) < 600:
        return int(word, base)
    # `int` refuses long decimals and `Decimal` does not, but takes quadratic time over them.
    if len(word.lstrip("+-0xX")) <= MAX_INTEGER_BITS // 3:
        value = int(word, 16) if base == 16 else int(Decimal(word))
        if value.bit_length() <= MAX_INTEGER_BITS:
            return value
    raise InputError(f"{place}: the integer is over {MAX_INTEGER_BITS:,} bits; split it up")


def to_vector(items: Sequence[Any], place: Callable[[int], str]) -> Array:
    """Scalars of one kind as an array. `place` says where an item came from."""
    types = set(map(type, items))
    if types <= {int}:
        try:
            return np.array(items, np.int64)
        except OverflowError:
            return np.array(items, object)
    if types <= {int, float}:
        for i, item in enumerate(items):
            if type(item) is int and (item.bit_length() > 1023 or float(item) != item):
                raise InputError(
                    f"{place(i)}: this integer would be rounded, because decimals beside it "
                    "make the array float64; give the integers as an input of their own"
                )
        return np.array(items, np.float64)
    if types == {bool}:
        return np.array(items, bool)
    if types == {str}:
        # NumPy pads every word to the longest, so one long word can multiply the memory.
        lengths = list(map(len, items))
        if 4 * max(lengths) * len(items) > MAX_WORD_ARRAY_BYTES:
            longest = lengths.index(max(lengths))
            raise InputError(f"{place(longest)}: too long for an array of so many; shorten it")
        return np.array(items, str)
    wanted, kind = ({int, float}, "a number") if types & {int, float} else ({bool}, "true or false")
    odd = next(i for i, item in enumerate(items) if type(item) not in wanted)
    raise InputError(f"{place(odd)}: this is not {kind}, as the others are; correct or remove it")


def to_array(table: Table, column: str | None = None) -> Array:
    """One column as a vector, or all of them: a vector if there is one, else a matrix."""
    picked = _all_columns(table) if column is None else [table.find(column)]
    if not table.rows:
        return np.empty(0, np.int64)
    if table.may_have_header and column is not None:
        raise InputError(
            f"{table.place(0, picked[0])}: this row may be a header or data.\n"
            "Pick the column by its name, or add a header if there is none."
        )
    vectors = _read_columns(table, picked)
    for i, vector in zip(picked, vectors, strict=True):
        if column is None and vector.dtype.kind == "U":
            raise InputError(
                f"{table.place(0, i)}: the column is text, so the table is not an array of "
                f"numbers; pick one column with @{table.path}:COLUMN.\n{table.listing()}"
            )
    _refuse_totals(table, vectors)
    if len(vectors) == 1:
        return vectors[0]
    if any(vector.dtype.kind == "f" for vector in vectors):
        for k, i in enumerate(picked):
            if vectors[k].dtype.kind in "iO" and _beyond_float(vectors[k]):
                # The added float makes `to_vector` check that each integer survives.
                vectors[k] = to_vector([*vectors[k].tolist(), 0.0], _places(table, i))[:-1]
    elif any(vector.dtype.kind == "O" for vector in vectors):
        vectors = [v.astype(np.int64) if v.dtype.kind == "b" else v for v in vectors]
    return np.stack(vectors, axis=1)


def to_numbers(table: Table, picked: Sequence[int]) -> list[Array]:
    """Some columns as vectors of numbers or truth values, each in its own type."""
    if not table.rows:
        return [np.empty(0, np.int64) for _ in picked]
    vectors = _read_columns(table, picked)
    for i, vector in zip(picked, vectors, strict=True):
        if vector.dtype.kind == "U":
            raise InputError(f"{table.place(0, i)}: the column is text, and must be numbers")
    _refuse_totals(table, vectors)
    return vectors


_FILL = "fill it or remove the row"
_BOOLEANS: dict[str, Scalar] = {"true": True, "false": False}
_NUMBER = re.compile(
    r"[-+]?(?:0x[0-9a-f]+|\d+|(?P<float>(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?))",
    re.IGNORECASE | re.ASCII,
)
# Spaces and apostrophes between thousands. A plain space may as well part two numbers.
_GAPS = "'\u2019\u00a0\u202f"
# A number with a mark in it, by its decimal mark.
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TOTAL = re.compile(
    r"(?:grand |sub-?)?totals?|sum|summe|gesamt|totaa?le?|average|mean", re.IGNORECASE
)


def _read_columns(table: Table, picked: Sequence[int]) -> list[Array]:
    sample = islice(chain.from_iterable(table.rows), 5000)
    marks = {_decimal_mark([cell]) for cell in sample} - {""}
    return [_read_column(table, i, marks) for i in picked]


def _read_column(table: Table, column: int, marks: set[str]) -> Array:
    """One column's values. `marks` are the decimal marks that the whole table is seen to use."""
    place = _places(table, column)
    cells = [row[column] for row in table.rows]
    if "" in cells:
        raise MissingValue(f"{place(cells.index(''))}: the cell is empty; {_FILL}")
    cells = plain_spelling(table, cells, marks, place)

    # The common cases, at C speed. Whatever they cannot vouch for goes the slow way.
    joined = "".join(cells)
    with suppress(ValueError, OverflowError):
        if not re.search(r"[^-+0-9]", joined):
            return np.fromiter(map(int, cells), np.int64, len(cells))
        if not re.search(r"[^-+0-9.eE]", joined):
            floats = np.fromiter(map(float, cells), np.float64, len(cells))
            if not _beyond_float(floats):
                return floats

    items: list[Scalar] = []
    for i, cell in enumerate(cells):
        try:
            item = parse_scalar(cell, "")
        except InputError as error:  # Spelling out the place of every cell would be slow.
            raise InputError(f"{place(i)}{error}") from None
        items.append(item)
    if type(items[0]) is str and all(map(is_value, cells)):
        raise InputError(
            f"{place(0)}: this is not a plain number.\n"
            "Remove units and separators from numbers, and put commas between columns."
        )
    could_be_header = type(items[0]) is str and (not table.header or table.width == 1)
    if could_be_header and any(type(item) is not str for item in items):
        raise InputError(
            f"{place(0)}: this is text, among numbers or truth values; correct or remove it.\n"
            "If the header is on this line or a later one, pick a column by name with @FILE:COLUMN."
        )
    if any(type(item) is not str for item in items):
        for i, cell in enumerate(cells):
            if is_missing(cell):
                raise MissingValue(f"{place(i)}: the value is missing; {_FILL}")
    return to_vector(items, place)


def _places(table: Table, column: int) -> Callable[[int], str]:
    return lambda row: table.place(row, column)


def _beyond_float(vector: Array) -> bool:
    return not -(2**53) < vector.min() <= vector.max() < 2**53


def _all_columns(table: Table) -> list[int]:
    """Every column but an empty margin on the left."""
    unnamed = [i for i, name in enumerate(table.header) if not name]
    for i in unnamed:
        if any(row[i] for row in table.rows):
            raise InputError(
                f"{table.place(0, i)}: the column has no name, and may be a row index; name it, "
                f"remove it or pick one column with @{table.path}:COLUMN.\n{table.listing()}"
            )
    return sorted(set(range(table.width)).difference(unnamed))


def plain_spelling(
    table: Table, cells: list[str], marks: set[str], place: Callable[[int], str]
) -> list[str]:
    """Rewrites decimal commas and thousands separators, where they can mean only one thing."""
    joined = "".join(cells)
    if "\u2212" in joined and all(map(is_value, cells)):
        cells = [cell.replace("\u2212", "-") for cell in cells]
    if not any(mark in joined for mark in ".," + _GAPS) or not any(map(is_value, cells)):
        return cells
    mark = _decimal_mark(cells) or _assumed_mark(table, cells, marks)
    other = "." if mark == "," else ","
    if mark and not any(separator in joined for separator in other + _GAPS):
        return cells if mark == "." else [cell.replace(",", ".") for cell in cells]

    # `1.234` beside `1,5` may be a slip; beside `1.234,5` it is surely in the thousands.
    if not mark or all(_EITHER.fullmatch(cell) for cell in cells if other in cell):
        for i, cell in enumerate(cells):
            if (not mark or other in cell) and _EITHER.fullmatch(cell):
                raise _either_mark(place(i))
    fits = _SPELLINGS[mark or "."].fullmatch
    plain = str.maketrans(mark or ".", ".", other + _GAPS)
    for i, cell in enumerate(cells):
        if other in cell and not fits(cell) and is_value(cell):
            if "%" in cell or CURRENCY.search(cell):
                raise InputError(
                    f"{place(i)}: this is not a plain number; remove the unit, "
                    "as a spreadsheet does under the format General"
                )
            raise InputError(
                f"{place(i)}: the marks in this number do not fit the rest of the column; "
                "use one decimal mark throughout, and no thousands separators"
            )
    return [cell.translate(plain) if fits(cell) else cell for cell in cells]


def without_currency(cells: list[str], place: Callable[[int], str]) -> tuple[str, list[str]]:
    """The currency sign that all cells have, if any, and the cells without it."""
    # A plain 0 suits any currency. It also stands in for the cell of a row without a key.
    if not (found := CURRENCY.search(next((cell for cell in cells if cell != "0"), ""))):
        return "", cells
    bare = []
    for i, cell in enumerate(cells):
        before, sign, after = map(str.strip, cell.partition(found[0]))
        is_at_an_end = not before.strip("(+-\u2212") or after in ("", ")")
        if (
            not (sign or cell == "0")
            or not is_at_an_end
            or CURRENCY.search(number := before + after)
        ):
            raise InputError(
                f"{place(i)}: this is not a number in the currency of the first; "
                "give all cells the same sign, or none"
            )
        # Accountants write (5) for -5, and a dash for 0.
        if number.startswith("(") and number.endswith(")"):
            number = "-" + number[1:-1].strip()
        bare.append("0" if number == "-" and "(" not in cell else number)
    # Money seldom has three decimals, so the delimiter is no evidence for them.
    if not _decimal_mark([number.replace("\u2212", "-") for number in bare]):
        for i, number in enumerate(bare):
            if _EITHER.fullmatch(number.lstrip("\u2212")):
                raise _either_mark(place(i))
    return found[0], bare


def _either_mark(place: str) -> InputError:
    return InputError(
        f"{place}: the mark in this number may stand for thousands or decimals.\n"
        "Remove thousands separators, or give decimals a fourth digit."
    )


def _decimal_mark(cells: Sequence[str]) -> str:
    """The decimal mark of the first cell that can be read in only one way, if any."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            if len(marks) == 1 and is_value(cell):
                return marks[0]
    return ""


def _assumed_mark(table: Table, cells: list[str], marks: set[str]) -> str:
    """The decimal mark of a column of nothing but numbers like `1.234`, if the file tells it."""
    if table.delimiter == ",":
        return "."
    if marks or table.delimiter == ";":
        return min(marks) if len(marks) == 1 else ""
    # Decimals seldom all end in a zero, and sums of money in thousands often do.
    return "" if all(cell.endswith("0") for cell in cells if "." in cell) else "."


def _refuse_totals(table: Table, vectors: list[Array]) -> None:
    rows, lines = table.rows, table.lines
    last = len(rows) - 1
    for i in (0, *range(max(last - 2, 0), last + 1)):
        for column, cell in enumerate(rows[i]):
            if last and _TOTAL.fullmatch(cell.rstrip(": ")) and any(map(is_value, rows[i])):
                raise InputError(
                    f"{table.place(i, column)}: the label marks a row of totals; "
                    "remove the row, or change the label if it is data"
                )
    if last < 2 or not all(map(_ends_in_sum, vectors)):
        return
    # 1, 2, 3 also ends in its sum, so it takes a second sign.
    terms = min(np.count_nonzero(vector[:-1]) for vector in vectors)
    if (
        lines[last] - lines[last - 1] > lines[last - 1] - lines[last - 2]
        or any(_TOTAL.search(cell) for cell in rows[last])
        or rows[last].count("") > max(row.count("") for row in rows[:last])
        or (terms >= 3 and len(vectors) > 1)
        or (terms >= 4 and abs(vectors[0][-1]) >= 1000)
    ):
        raise InputError(
            f"{table.path}, line {lines[last]}: the row is the sum of those above it; "
            "remove it, or if it is data, move it up or give the values as .json or .npy"
        )


def _ends_in_sum(vector: Array) -> bool:
    if vector.dtype.kind not in "ifO" or not vector[-1]:
        return False
    *terms, last = vector.tolist()
    return math.isclose(sum(terms), last) if vector.dtype.kind == "f" else bool(sum(terms) == last)
