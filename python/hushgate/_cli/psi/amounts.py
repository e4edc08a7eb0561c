"""From the cells of the column to be summed to exact decimals."""

import re
from collections.abc import Callable

import numpy as np

from hushgate._errors import InputError
from hushgate._values.cells import plain_spelling, without_currency
from hushgate._values.tables import Table
from hushgate.apps._sums import Decimals

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?", re.ASCII)
# So many digits fit an `int64`.
_DIGITS = 18


def read_amounts(text: bytes, table: Table, place: Callable[[int], str]) -> Decimals:
    """`text` has a cell on each line. `place` says where a row's cell came from."""
    cells = text.decode(errors="replace").split("\n")[:-1]
    if "" in cells:
        raise InputError(f"{place(cells.index(''))}: the cell is empty; fill it or remove the row")
    if not text.isascii():
        for row, cell in enumerate(cells):
            if "\ufffd" in cell:
                raise InputError(
                    f"{place(row)}: the cell's encoding is not UTF-8.\n"
                    "Save the file as CSV UTF-8, or name its encoding, as in --encoding cp1252."
                )
    cells = plain_spelling(table, without_currency(cells, place)[1], set(), place)
    if (small := _small(cells)) is not None:
        return small
    for row, cell in enumerate(cells):
        if not _NUMBER.fullmatch(cell):
            raise InputError(f"{place(row)}: this is not a plain number; remove any unit or word")
    try:
        return Decimals.of(cells)
    except InputError as error:
        found = re.match(r"element \[(\d+)\] of `sum`(.*)", str(error))
        raise InputError(
            f"{place(int(found[1]))}: the number{found[2]}" if found else error
        ) from None


def _small(cells: list[str]) -> Decimals | None:
    """The common case, with no loop in Python: plain numbers that fit 64 bits when scaled."""
    text = "\n".join([*cells, ""]).encode()
    if not cells or re.search(rb"[^-+0-9.\n]|\.[0-9]*[-+.]", text):
        return None
    characters = np.frombuffer(text, np.uint8)
    ends, points = (np.flatnonzero(characters == ord(mark)) for mark in "\n.")
    rows, places = np.searchsorted(ends, points), np.zeros(len(ends), np.int64)
    places[rows] = ends[rows] - points - 1
    shifts = places.max() - places
    if (np.diff(ends, prepend=-1) - 1 + shifts).max() > _DIGITS:
        return None
    try:
        digits = np.fromiter(map(int, text.replace(b".", b"").split(b"\n")), np.int64, len(cells))
    except ValueError:
        return None
    return Decimals(digits * 10**shifts, int(places.max()))
