"""Reads Parquet as `hushgate psi` does, but in batches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hushgate import _core
from hushgate._errors import InputError
from hushgate.apps._keys import Keys
from hushgate.apps._sums import Decimals
from hushgate.cli.cluster.amounts import AmountColumn
from hushgate.cli.psi import builds, parquet
from hushgate.cli.psi.contents import Write
from hushgate.cli.psi.request import Reading
from hushgate.cli.psi.source import Source
from hushgate.cli.psi.target import extension
from hushgate.cli.tables import Table
from hushgate.cluster._keyset import Batch, Oddities
from hushgate.cluster._psi import Matches


class ParquetFile:
    """Making one reads the schema. `output` is where its matching rows will go."""

    build, doubt = builds.UNKNOWN, ""

    def __init__(self, source: Source, reading: Reading, output: str | None) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self._source, self._reading, path = source, reading, source.path
        if reading.trim_alleles:
            raise InputError(f"--trim-alleles is for variants, and the keys of {path} are text")
        with parquet._damage_as_input_error(path):
            whole = source.seekable() or pa.BufferReader(b"".join(source.pieces()))
            self._file = pq.ParquetFile(whole)
        schema = self._file.schema_arrow
        table = Table(path, ",", tuple(schema.names), [()], [1], False)
        self._column = AmountColumn(table)
        wanted = [schema.names[table.find(name)] for name in reading.names]
        self._own = [name for name in schema.names if not name.startswith("__index_level_")]
        self._key, self._amount = wanted[: len(reading.on)] or self._own, wanted[len(reading.on) :]
        self._delimiter = parquet._TEXT_OUTPUTS.get(extension(output or ""))
        for name in self._own if self._delimiter else []:
            parquet._as_text(pa.array([], schema.field(name).type), name, path)

    def batches(self) -> Iterator[Batch]:
        """The keys of each batch of rows."""
        reading, path = self._reading, self._source.path
        oddities, offset = Oddities(reading.normalize), 0
        for rows in self._rows():
            hasher = _core.KeyHasher(reading.normalize, not reading.on)
            if len(rows):
                columns = [parquet._buffers(rows[name], name, path) for name in self._key]
                hasher.add_columns(len(rows), columns)
            keys = oddities.keys(hasher.finish(), offset)
            amounts = self._amounts(rows, keys, offset) if self._amount else None
            yield Batch(replace(keys, parts=len(self._key), is_file=True), amounts)
            offset += len(rows)
        self._source.refuse_if_changed()
        oddities.warn(lambda at: f"{path}, row {at + 1}")

    def copy_rows(self, matches: Matches, write: Write, guards: bool) -> int:
        """Writes the matching rows, and if asked guards cells and counts them."""
        about = (self._source, self._file, self._own, self._delimiter)
        return parquet._copy_rows(*about, matches.rows(), write, guards)

    def _rows(self) -> Iterator[Any]:
        """At least one batch."""
        columns = list(dict.fromkeys(self._key + self._amount))
        with parquet._damage_as_input_error(self._source.path):
            if not self._file.metadata.num_rows:
                yield self._file.schema_arrow.empty_table()
            # Given all row groups at once, Arrow keeps what it has read of them.
            for group in range(self._file.num_row_groups):
                yield from self._file.iter_batches(parquet._BATCH_ROWS, [group], columns)

    def _amounts(self, rows: Any, keys: Keys, offset: int) -> Decimals:
        name, path = self._amount[0], self._source.path
        cells = zip(parquet._as_text(rows[name], name, path).to_pylist(), keys.groups, strict=True)
        lines = (cell.strip().replace("\n", "?") if group >= 0 else "0" for cell, group in cells)
        return self._column.read(
            "\n".join([*lines, ""]).encode(),
            lambda at: f"{path}, row {offset + at + 1}, column {name!r}",
        )
