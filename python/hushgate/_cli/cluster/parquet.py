"""Reads Parquet as `hushgate psi` does, but in batches."""

from collections.abc import Iterator
from dataclasses import replace

from hushgate._cli.cluster.amounts import AmountColumn
from hushgate._cli.psi import builds
from hushgate._cli.psi.contents import Write
from hushgate._cli.psi.parquet import ParquetTable
from hushgate.cluster._keyset import Batch, Oddities
from hushgate.cluster._psi import Matches


class ParquetFile(ParquetTable):
    """Its memory is that of a batch."""

    build, doubt = builds.UNKNOWN, ""

    def batches(self) -> Iterator[Batch]:
        """The keys of each batch of rows."""
        oddities, column, offset = Oddities(self.reading.normalize), AmountColumn(self.table), 0
        for rows in self.wanted_rows():
            hasher, amounts = self.hasher(), None
            cells = self.add_rows(hasher, rows)
            keys = oddities.keys(hasher.finish(), offset)
            if self.amount is not None:
                amounts = column.read(*self.amount_cells(cells, keys, offset))
            yield Batch(replace(keys, parts=len(self.key), is_file=True), amounts)
            offset += len(rows)
        oddities.warn(self.place)

    def copy_rows(self, matches: Matches, write: Write, guards: bool) -> int:
        """Writes the matching rows, and if asked guards cells and counts them."""
        return self.write_rows(matches.rows(), write, guards)
