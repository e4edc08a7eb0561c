"""Reads CSV, TSV, lists and VCF, and copies their rows. The loops over rows are the core's."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate import _core
from hushgate._cli.psi import builds
from hushgate._cli.psi.amounts import read_amounts
from hushgate._cli.psi.contents import Contents, Write
from hushgate._cli.psi.layout import Layout, find_layout
from hushgate._cli.psi.request import Reading
from hushgate._cli.psi.source import PIECE_BYTES, Source
from hushgate._cli.psi.target import extension
from hushgate._errors import InputError
from hushgate.apps._keys import Keys

_MAX_VCF_HEADER_BYTES = 256 << 20
# UTF-32's mark starts as UTF-16's does.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_OTHER_FORMATS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or an archive; save the table as CSV UTF-8",
    (b"BCF\x02",): "BCF; convert it with `bcftools view -Oz`",
}
_BINARY_OUTPUTS = (".parquet", ".pq", ".xlsx", ".xls", ".bcf", ".zip")


def read_text(source: Source, reading: Reading, output: str | None) -> Contents:
    """The keys of a file of text. `output` is where its matching rows will go."""
    file = TextTable(source, reading, output)
    reader = file.key_reader(file.layout.line)
    for piece in file.first_pass():
        with file.naming_faults():
            reader.feed(piece)
    keys = Keys.from_core(reader.finish(), reading.normalize, file.place, file.kind)
    count, records = reader.records()
    amounts = None
    if file.amount is not None:
        cells, place = file.amount_cells(reader, file.amount)
        amounts = read_amounts(cells, file.table, place)
    owners = np.frombuffer(records, np.uint32) if file.has_variants else None
    copy_rows = partial(_copy_rows, file, count, owners)
    return Contents(keys, file.parts, copy_rows, amounts, file.build, file.doubt)


class TextTable:
    """Making one reads the head of the file. `output` is where its matching rows will go."""

    def __init__(self, source: Source, reading: Reading, output: str | None) -> None:
        self.source, self.reading, path = source, reading, source.path
        for starts, what in _OTHER_FORMATS.items():
            if source.start.startswith(starts):
                raise InputError(f"{path} is {what}")
        if output is not None and extension(output) in _BINARY_OUTPUTS:
            raise InputError(
                f"the rows of {path} are written as text, so {output} needs another name"
            )
        self._text = _Text(source, reading.encoding)
        rest = self._text.pieces()
        head, is_all = _head(rest, path)
        self._first_pass = chain([head], rest)
        is_vcf = _is_vcf(head)
        self.has_variants = is_vcf and not reading.on
        if reading.trim_alleles and not self.has_variants:
            raise InputError(f"--trim-alleles is for variants, and the keys of {path} are text")
        if self.has_variants and reading.amount is not None:
            raise InputError(
                "--sum adds rows, and a VCF record may have several variants; give --on"
            )
        layout = _vcf_layout(head, path) if is_vcf else find_layout(head, is_all, path, reading)
        self.layout, self.table, self.doubt = layout, layout.columns(path), layout.doubt
        # A file with no row has no columns to miss.
        wanted = [self.table.find(name) if layout.width else 0 for name in reading.names]
        self._key = wanted[: len(reading.on)]
        self.amount = None if reading.amount is None else wanted[-1]
        self.parts = len(self._key) or (1 if is_vcf else _whole_width(layout))
        variants = "trimmed variants" if reading.trim_alleles else "variants"
        self.kind = variants if self.has_variants else "text"
        self.build = builds.of_header(layout.preamble.decode(errors="replace") * self.has_variants)

    def first_pass(self) -> Iterator[bytes]:
        """The header and the rows, as UTF-8. The last piece, and only that, is empty."""
        return _from_offset(self._first_pass, self.layout.offset)

    def second_pass(self) -> Iterator[bytes]:
        """The same again."""
        return _from_offset(self._text.pieces(), self.layout.offset)

    def key_reader(self, line: int) -> _core.KeyReader:
        """For rows that start on `line`, under a header if the file has one."""
        layout, reading = self.layout, self.reading
        return _core.KeyReader(
            layout.dialect,
            line,
            None if layout.header is None else [name.encode() for name in layout.header],
            layout.width,
            self._key,
            self.amount,
            reading.normalize,
            reading.trim_alleles,
        )

    def place(self, line: int) -> str:
        """To begin a message with."""
        return f"{self.source.path}, line {line}"

    def amount_cells(
        self, reader: _core.KeyReader, column: int
    ) -> tuple[bytes, Callable[[int], str]]:
        """One a line, and where each came from."""
        (cells, packed), header = reader.amounts(), self.table.header
        name = f", column {column + 1}" + (f" ({header[column]!r})" if header else "")
        lines = np.frombuffer(packed, np.uint64)
        return cells, lambda row: self.place(lines[row]) + name

    def begin_output(self, write: Write) -> Write:
        """Writes what precedes the header. Returns what takes rows back to the file's encoding."""
        encode = self._text.encoder()
        write(self._text.mark + encode(self.layout.preamble))
        return lambda rows: write(encode(rows))

    def picker(self, picks: bytes, guards: bool) -> _core.RowPicker:
        """`picks` has a byte for each row, the header too."""
        dialect = self.layout.dialect
        return _core.RowPicker(dialect, picks, guards and dialect != "vcf")

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """The core knows a fault's line, but not its file."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.source.path}, {error}") from None


class _Text:
    """A source as UTF-8, and the way back to its own encoding."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        self.mark = next((mark for mark in _MARKS if source.start.startswith(mark)), b"")
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"there is no encoding {encoding!r}; try cp1252 or latin-1") from None
        named = codecs.lookup(encoding or "utf-8").name
        # Python would have these three write a mark that the file lacks.
        unmarked = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
        self.encoding = _MARKS[self.mark] if self.mark else unmarked.get(named, named)

    def pieces(self) -> Iterator[bytes]:
        pieces = _from_offset(self.source.pieces(), len(self.mark))
        if self.encoding == "utf-8":
            yield from filter(None, pieces)
            return
        decoder, lines = codecs.getincrementaldecoder(self.encoding)(), 1
        for piece in pieces:
            try:
                text = decoder.decode(piece, not piece)
            except UnicodeDecodeError as error:
                lines += error.object[: error.start].decode(self.encoding, "replace").count("\n")
                raise InputError(
                    f"{self.source.path}, line {lines}: the encoding is not {self.encoding}; "
                    "name the right one with --encoding"
                ) from None
            lines += text.count("\n")
            if text:
                yield text.encode()

    def encoder(self) -> Callable[[bytes], bytes]:
        if self.encoding == "utf-8":
            return bytes
        return lambda rows: rows.decode().encode(self.encoding)


def _head(pieces: Iterator[bytes], path: str) -> tuple[bytes, bool]:
    """The first two pieces, or more if a VCF's header needs them, and whether that is all."""
    head = bytearray()
    for piece in pieces:
        head += piece
        if head.find(b"\0", 0, PIECE_BYTES) >= 0:
            raise InputError(
                f"{path} is binary, or its encoding is not UTF-8; save it as CSV UTF-8, "
                "or name the encoding, as in --encoding utf-16-le"
            )
        is_in_header = _is_vcf(head) and not re.search(rb"\n[^#]", head[-len(piece) - 1 :])
        if len(head) > (_MAX_VCF_HEADER_BYTES if is_in_header else PIECE_BYTES):
            return bytes(head), False
    return bytes(head), True


def _is_vcf(head: bytes | bytearray) -> bool:
    return bool(re.match(rb"\s*(?:##fileformat=VCF|(?:##.*\n)*#CHROM\tPOS\tID\t)", head[:65536]))


def _vcf_layout(head: bytes, path: str) -> Layout:
    above = re.match(rb"(?:##.*\n|[ \t\r]*\n)*", head)
    preamble = above[0] if above else b""
    line = preamble.count(b"\n") + 1
    names = re.compile(rb"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\b").match(
        head, len(preamble)
    )
    if not names:
        raise InputError(
            f"{path}, line {line}: a VCF's header ends with #CHROM, POS, ID, REF, ALT, QUAL, "
            "FILTER and INFO, with tabs between"
        )
    header = tuple(names[0].decode().removeprefix("#").split("\t"))
    return Layout("vcf", preamble, len(preamble), line, header, len(header))


def _whole_width(layout: Layout) -> int:
    """Some programs end each row with a delimiter."""
    named = [i + 1 for i, name in enumerate(layout.header or ()) if name]
    return max(named, default=layout.width)


def _from_offset(pieces: Iterator[bytes], offset: int) -> Iterator[bytes]:
    """The pieces from a byte on. The last, and only that, is empty."""
    for piece in pieces:
        if offset < len(piece):
            yield piece[offset:]
        offset = max(offset - len(piece), 0)
    yield b""


def _copy_rows(
    file: TextTable,
    count: int,
    owners: NDArray[np.uint32] | None,
    rows: NDArray[Any],
    write: Write,
    guards: bool,
) -> int:
    chosen = np.zeros(count, np.uint8)
    chosen[rows if owners is None else owners[rows]] = 1
    picker = file.picker(b"\1" * (file.layout.header is not None) + chosen.tobytes(), guards)
    write_rows = file.begin_output(write)
    for piece in file.second_pass():
        with file.naming_faults():
            picked = picker.feed(piece)
        write_rows(picked)
    return picker.guarded
