"""Reads Parquet, and copies its rows. Only the wanted columns are read before the parties meet."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate import _core
from hushgate._cli.psi.amounts import read_amounts
from hushgate._cli.psi.contents import Contents, Write
from hushgate._cli.psi.request import Reading
from hushgate._cli.psi.source import Source
from hushgate._cli.psi.target import extension
from hushgate._errors import InputError
from hushgate._values.tables import Table
from hushgate.apps._keys import Keys

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError:
    raise InputError("reading Parquet needs `pip install 'hushgate[parquet]'`") from None

_BATCH_ROWS = 1 << 17
_TEXT_OUTPUTS = {".csv": ",", ".txt": ",", ".tsv": "\t"}


def read_parquet(source: Source, reading: Reading, output: str | None) -> Contents:
    """The keys of a Parquet file. `output` is where its matching rows will go."""
    file = ParquetTable(source, reading, output)
    hasher, cells = file.hasher(), []
    for rows in file.wanted_rows():
        cells += file.add_rows(hasher, rows)
    keys = Keys.from_core(hasher.finish(), reading.normalize, file.place)
    amounts = None
    if file.amount is not None:
        text, place = file.amount_cells(cells, keys, 0)
        amounts = read_amounts(text, file.table, place)
    return Contents(keys, len(file.key), file.write_rows, amounts)


class ParquetTable:
    """Making one reads the schema. `output` is where its matching rows will go."""

    def __init__(self, source: Source, reading: Reading, output: str | None) -> None:
        self.source, self.reading, path = source, reading, source.path
        if reading.trim_alleles:
            raise InputError(f"--trim-alleles is for variants, and the keys of {path} are text")
        with _damage_as_input_error(path):
            whole = source.seekable() or pa.BufferReader(b"".join(source.pieces()))
            self._file = pq.ParquetFile(whole)
            schema = self._file.schema_arrow
            self.table = Table(path, ",", tuple(schema.names), [()], [1], False)
            wanted = [schema.names[self.table.find(name)] for name in reading.names]
            # pandas saves the index of a filtered frame as a column, which is no part of a row.
            self._own = [name for name in schema.names if not name.startswith("__index_level_")]
            self.key = wanted[: len(reading.on)] or self._own
            self.amount = None if reading.amount is None else wanted[-1]
            self._columns = list(dict.fromkeys(self.key + wanted))
            self._delimiter = _TEXT_OUTPUTS.get(extension(output or ""))
            for name in self._own if self._delimiter else []:
                _as_text(pa.array([], schema.field(name).type), name, path)

    def wanted_rows(self) -> Iterator[Any]:
        """At least one batch, with the columns of the key and the amount."""
        is_empty = True
        for rows in self._batches(self._columns):
            is_empty = False
            yield rows
        if is_empty:
            yield pa.RecordBatch.from_pylist([], self._file.schema_arrow)

    def hasher(self) -> _core.KeyHasher:
        """An empty one."""
        return _core.KeyHasher(self.reading.normalize, not self.reading.on)

    def add_rows(self, hasher: _core.KeyHasher, rows: Any) -> list[Any]:
        """Hashes their keys. Returns their amounts as a column of text, if there is one."""
        if not len(rows):
            return []
        path = self.source.path
        with _damage_as_input_error(path):
            hasher.add_columns(len(rows), [_buffers(rows[name], name, path) for name in self.key])
            return [] if self.amount is None else [_as_text(rows[self.amount], self.amount, path)]

    def place(self, row: int) -> str:
        """To begin a message with."""
        return f"{self.source.path}, row {row + 1}"

    def amount_cells(
        self, columns: list[Any], keys: Keys, first_row: int
    ) -> tuple[bytes, Callable[[int], str]]:
        """Those from `add_rows`, one a line, and where each came from."""
        with _damage_as_input_error(self.source.path):
            cells = pc.if_else(keys.groups >= 0, pa.chunked_array(columns, pa.large_string()), "0")
            lines = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\n", "?").to_pylist()
        text = "\n".join([*lines, ""]).encode()
        return text, lambda row: f"{self.place(first_row + row)}, column {self.amount!r}"

    def write_rows(self, rows: NDArray[Any], write: Write, guards: bool) -> int:
        """Writes the header and these rows, and if asked guards cells and counts them."""
        self.source.refuse_if_changed()
        if (delimiter := self._delimiter) is None:
            with pq.ParquetWriter(_Sink(write), self._file.schema_arrow) as writer:
                for batch in self._chosen(rows):
                    writer.write_batch(batch)
            return 0

        picker = _core.RowPicker(delimiter, b"\1" * (len(rows) + 1), guards)

        def write_text(cells: Any) -> None:
            text = io.StringIO()
            csv.writer(text, delimiter=delimiter).writerows(cells)
            write(picker.feed(text.getvalue().encode()))

        write_text([self._own])
        for batch in self._chosen(rows):
            with _damage_as_input_error(path := self.source.path):
                columns = [_as_text(batch[name], name, path).to_pylist() for name in self._own]
            write_text(zip(*columns, strict=True))
        return picker.guarded

    def _chosen(self, rows: NDArray[Any]) -> Iterator[Any]:
        start = 0
        for batch in self._batches(None):
            first, last = np.searchsorted(rows, [start, start + len(batch)])
            if first < last:
                yield batch.take(rows[first:last] - start)
            start += len(batch)

    def _batches(self, columns: list[str] | None) -> Iterator[Any]:
        with _damage_as_input_error(self.source.path):
            # Given all row groups at once, Arrow keeps what it has read of them.
            for group in range(self._file.num_row_groups):
                yield from self._file.iter_batches(_BATCH_ROWS, [group], columns)
        self.source.refuse_if_changed()


def _floats_as_text(column: Any, name: str, path: str) -> Any:
    """Whole floats are what pandas makes of a column of integers that has a gap."""
    exact = 2 << np.finfo(f"float{column.type.bit_width}").nmant
    column = pc.if_else(pc.is_nan(column), None, column)
    if (pc.max(pc.abs(column)).as_py() or 0) >= exact:
        raise InputError(
            f"{path}: the column {name!r} has floats that may have been rounded; "
            "save keys as text or as integers"
        )
    whole = pc.trunc(column)
    spelt = (part.cast(pa.string()) for part in (whole.cast(pa.int64()), column))
    return pc.if_else(pc.equal(column, whole), *spelt)


def _as_text(column: Any, name: str, path: str) -> Any:
    """Integers, decimals and dates are spelt as in a CSV file, and a null is empty."""
    if getattr(column.type, "extension_name", "") == "arrow.uuid":
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    try:
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        raise InputError(
            f"{path}: the column {name!r} is of type {column.type}, which has no form as text"
        ) from None


def _buffers(column: Any, name: str, path: str) -> tuple[bytes, bytes, bool]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = _floats_as_text(column, name, path)
    is_binary = "binary" in str(column.type) and not pa.types.is_nested(column.type)
    if is_binary:
        column = column.cast(pa.large_binary()).fill_null(b"")
    else:
        column = _as_text(column, name, path)
    _, offsets, data = column.buffers()
    start = 8 * column.offset
    return offsets[start : start + 8 * len(column) + 8].to_pybytes(), bytes(data), not is_binary


@contextmanager
def _damage_as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # Arrow checks little, so Python's own conversions fail too. An error's text may quote a cell.
    except (pa.ArrowException, OSError, LookupError, ValueError, OverflowError):
        raise InputError(f"{path} is damaged, cut short or not plain Parquet") from None


class _Sink(io.RawIOBase):
    def __init__(self, write: Write) -> None:
        self._write, self._written = write, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        self._write(bytes(data))
        self._written += len(data)
        return len(data)
