"""Reads CSV, TSV, lists and VCF as `hushgate psi` does, but in blocks of whole rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from hushgate import _core
from hushgate._errors import InputError
from hushgate.apps._sums import Decimals
from hushgate.cli.cluster.amounts import AmountColumn
from hushgate.cli.psi import builds, text
from hushgate.cli.psi.contents import Write
from hushgate.cli.psi.layout import find_layout
from hushgate.cli.psi.request import Reading
from hushgate.cli.psi.source import Source
from hushgate.cli.psi.target import extension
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


class TextFile:
    """Making one reads the head of the file. `output` is where its matching rows will go."""

    def __init__(self, source: Source, reading: Reading, output: str | None) -> None:
        self._path, self._reading, path = source.path, reading, source.path
        for starts, what in text._OTHER_FORMATS.items():
            if source.start.startswith(starts):
                raise InputError(f"{path} is {what}")
        if output is not None and extension(output) in text._BINARY_OUTPUTS:
            raise InputError(f"the rows of {path} are written as text; {output} needs another name")
        self._text = text._Text(source, reading.encoding)
        rest = self._text.pieces()
        head, is_all = text._head(rest, path)
        self._first_pass = chain([head], rest)
        #: Each block's length, line and lead.
        self._cuts: list[tuple[int, int, bytes]] = []
        is_vcf = text._is_vcf(head)
        self._has_variants = is_vcf and not reading.on
        if reading.trim_alleles and not self._has_variants:
            raise InputError(f"--trim-alleles is for variants, and the keys of {path} are text")
        if self._has_variants and reading.amount is not None:
            raise InputError(
                "--sum adds rows, and a VCF record may have several variants; give --on"
            )
        layout = (
            text._vcf_layout(head, path) if is_vcf else find_layout(head, is_all, path, reading)
        )
        self._layout, self._table = layout, layout.columns(path)
        wanted = [self._table.find(name) if layout.width else 0 for name in reading.names]
        self._key = wanted[: len(reading.on)]
        self._amount = None if reading.amount is None else wanted[-1]
        self._parts = len(self._key) or (1 if is_vcf else text._whole_width(layout))
        self.build = builds.of_header(layout.preamble.decode(errors="replace") * self._has_variants)
        self.doubt, self._column = layout.doubt, AmountColumn(self._table)

    def batches(self) -> Iterator[Batch]:
        """The keys of each block."""
        kind = "trimmed variants" if self._reading.trim_alleles else "variants"
        oddities = Oddities(self._reading.normalize, kind if self._has_variants else "text")
        for block in self._blocks():
            reader = self._read(block)
            keys = replace(oddities.keys(reader.finish()), parts=self._parts, is_file=True)
            yield Batch(keys, self._amounts(reader))
        oddities.warn(lambda at: f"{self._path}, line {at}")

    def copy_rows(self, matches: Matches, write: Write, guards: bool) -> int:
        """Writes the header and the matching rows, and if asked guards cells and counts them."""
        layout, encode, guarded = self._layout, self._text.encoder(), 0
        self._text.source.refuse_if_changed()
        write(self._text.mark + encode(layout.preamble))
        for block, chosen in zip(self._blocks_again(), matches.by_batch(), strict=True):
            if self._has_variants:
                count, records = self._read(block).records()
                owners = np.frombuffer(records, np.uint32)[: len(chosen)]
                chosen = np.bincount(owners[chosen[: len(owners)]], minlength=count) > 0
            picks = (
                b"\0" if block.lead else b"\1" * (layout.header is not None)
            ) + chosen.tobytes()
            picker = _core.RowPicker(layout.dialect, picks, guards and layout.dialect != "vcf")
            with text._faults_of(self._path):
                picked = picker.feed(block.lead + block.rows) + picker.feed(b"")
            write(encode(picked))
            guarded += picker.guarded
        return guarded

    def _blocks(self) -> Iterator[_Block]:
        """At least one."""
        pending, line, lead, due = bytearray(), self._layout.line, b"", BLOCK_BYTES
        for piece in text._from_offset(self._first_pass, self._layout.offset):
            pending += piece
            if piece and len(pending) < due:
                continue
            end = _late_end_of_row(pending, self._layout.dialect) if piece else len(pending)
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
        pieces, pending = text._from_offset(self._text.pieces(), self._layout.offset), bytearray()
        for length, line, lead in self._cuts:
            while len(pending) < length and (piece := next(pieces, b"")):
                pending += piece
            yield _Block(_take(pending, length), line, lead)
        self._text.source.refuse_if_changed()

    def _read(self, block: _Block) -> _core.KeyReader:
        layout, reading = self._layout, self._reading
        lead = b"" if layout.header is None else block.lead
        reader = _core.KeyReader(
            layout.dialect,
            block.line - bool(lead),
            None if layout.header is None else [name.encode() for name in layout.header],
            layout.width,
            self._key,
            self._amount,
            reading.normalize,
            reading.trim_alleles,
        )
        with text._faults_of(self._path):
            reader.feed(lead + block.rows)
            reader.feed(b"")
        return reader

    def _amounts(self, reader: _core.KeyReader) -> Decimals | None:
        if (column := self._amount) is None:
            return None
        (cells, packed), header = reader.amounts(), self._table.header
        name = f", column {column + 1}" + (f" ({header[column]!r})" if header else "")
        lines = np.frombuffer(packed, np.uint64)
        return self._column.read(cells, lambda at: f"{self._path}, line {lines[at]}{name}")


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
