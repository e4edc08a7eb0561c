"""Reads CSV, TSV, lists and VCF as `hushgate psi` does, but in blocks of whole rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hushgate import _core
from hushgate._cli.cluster.amounts import AmountColumn
from hushgate._cli.psi.contents import Write
from hushgate._cli.psi.request import Reading
from hushgate._cli.psi.source import Source
from hushgate._cli.psi.text import TextTable
from hushgate._errors import InputError
from hushgate.cluster._keyset import Batch, Oddities
from hushgate.cluster._psi import Matches

BLOCK_BYTES = 8 << 20

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")


class _Block(NamedTuple):
    rows: bytes
    line: int
    #: In all blocks but the first, a row to put in front. It takes the header's place, and shows
    #: the file's line break.
    lead: bytes


class TextFile(TextTable):
    """Its memory is that of a block."""

    def __init__(self, source: Source, reading: Reading, output: str | None) -> None:
        super().__init__(source, reading, output)
        #: Each block's length, line and lead.
        self._cuts: list[tuple[int, int, bytes]] = []

    def batches(self) -> Iterator[Batch]:
        """The keys of each block."""
        oddities, column = Oddities(self.reading.normalize, self.kind), AmountColumn(self.table)
        for block in self._blocks():
            reader, amounts = self._read(block), None
            keys = replace(oddities.keys(reader.finish()), parts=self.parts, is_file=True)
            if self.amount is not None:
                amounts = column.read(*self.amount_cells(reader, self.amount))
            yield Batch(keys, amounts)
        oddities.warn(self.place)

    def copy_rows(self, matches: Matches, write: Write, guards: bool) -> int:
        """Writes the header and the matching rows, and if asked guards cells and counts them."""
        self.source.refuse_if_changed()
        write_rows, guarded = self.begin_output(write), 0
        for block, chosen in zip(self._blocks_again(), matches.by_batch(), strict=True):
            if self.has_variants:
                count, records = self._read(block).records()
                owners = np.frombuffer(records, np.uint32)[: len(chosen)]
                chosen = np.bincount(owners[chosen[: len(owners)]], minlength=count) > 0
            first = b"\0" if block.lead else b"\1" * (self.layout.header is not None)
            picker = self.picker(first + chosen.tobytes(), guards)
            with self.naming_faults():
                picked = picker.feed(block.lead + block.rows) + picker.feed(b"")
            write_rows(picked)
            guarded += picker.guarded
        return guarded

    def _blocks(self) -> Iterator[_Block]:
        """At least one."""
        pending, line, lead, due = bytearray(), self.layout.line, b"", BLOCK_BYTES
        for piece in self.first_pass():
            pending += piece
            if piece and len(pending) < due:
                continue
            end = _late_end_of_row(pending, self.layout.dialect) if piece else len(pending)
            if piece and not end:
                # A long row must not be searched anew with each piece.
                due = len(pending) * 5 // 4
                continue
            rows, due = _take(pending, end), BLOCK_BYTES
            self._cuts.append((end, line, lead))
            yield _Block(rows, line, lead)
            line += rows.count(b"\n")
            if b"\r" in rows:
                line += rows.count(b"\r") - rows.count(b"\r\n")
            lead = b"-" + (b"\r\n" if rows.endswith(b"\r\n") else rows[-1:])

    def _blocks_again(self) -> Iterator[_Block]:
        pieces, pending = self.second_pass(), bytearray()
        for length, line, lead in self._cuts:
            while len(pending) < length and (piece := next(pieces, b"")):
                pending += piece
            yield _Block(_take(pending, length), line, lead)
        self.source.refuse_if_changed()

    def _read(self, block: _Block) -> _core.KeyReader:
        lead = b"" if self.layout.header is None else block.lead
        reader = self.key_reader(block.line - bool(lead))
        with self.naming_faults():
            reader.feed(lead + block.rows)
            reader.feed(b"")
        return reader


def _take(pending: bytearray, length: int) -> bytes:
    taken = bytes(memoryview(pending)[:length])
    del pending[:length]
    return taken


def _late_end_of_row(start: bytearray, dialect: str) -> int:
    """Where a row ends in the last eighth of a text's start, or 0.

    A line may end within quotes. So the core gets line after line, until it gives back a row.
    """
    picker = _core.RowPicker(dialect, b"\1" * (len(start) // 2 + 1), False)
    most = len(start) * 7 // 8
    try:
        picker.feed(bytes(memoryview(start)[:most]))
        while line := _LINE.match(start, most):
            if row := picker.feed(bytes(line[0])):
                # Only the next byte shows that a carriage return is a whole line break.
                return line.end() if row.endswith(b"\n") else line.start()
            most = line.end()
    except InputError:
        # The reader will come to the same fault, and knows its line.
        return len(start)
    return 0
