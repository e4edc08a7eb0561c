"""The files of `psi`. `cluster psi` must find the same keys, in blocks of a few bytes."""

import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from changes import changed_table

from hushgate import InputError
from hushgate._cli.cluster import psi_party, text
from hushgate._cli.psi import party, source
from hushgate._cli.psi.request import Reading, Request

NAMES = ["x.csv", "x.txt", "x.tsv", "x.vcf"]
READINGS = [
    Reading(),
    Reading(on=("id",), amount="pay"),
    Reading(on=("2", "1"), normalize=("casefold", "nfkc", "trim")),
    Reading(trim_alleles=True),
    Reading(header=2, delimiter=";"),
    Reading(header=False, delimiter=""),
    Reading(header=True, encoding="cp1252", amount="2"),
    Reading(encoding="utf-16"),
]
TABLE = 'Sales\n\nid,pay,note\nann@a.example,"1,200.5","two\nlines"\r\n7,-3,=A1\n,0,\n'
VARIANTS = (
    "##fileformat=VCFv4.3\n##contig=<ID=chr1,length=248956422,assembly=hg38>\n##reference=a/b37\n"
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nchr1\t5\t.\tACT\tAGT,<DEL>\t.\t.\tEND=9\n"
)
mutate = changed_table
text.BLOCK_BYTES, source.PIECE_BYTES = 24, 64


def seeds():
    texts = [TABLE, "sep=;\nid;pay\na;1,5\nb;1.234,5\n", "a\nb, c\nb\n", VARIANTS]
    files = [one.encode() for one in texts] + [TABLE.encode("utf-16")]
    files += [gzip.compress(files[0]), lzma.compress(files[3])]
    columns = {
        "id": ["a", None, "b"],
        "pay": [1.5, 2.0, None],
        "day": pa.array([1, 2, 3], "date32"),
    }
    for has_schema in (False, True):
        pq.write_table(
            pa.table(columns), file := io.BytesIO(), compression="none", store_schema=has_schema
        )
        files.append(file.getvalue())
    for reading in range(len(READINGS)):
        yield from (bytes([reading, number]) + file for number, file in enumerate(files))


def check(data):
    if len(data) < 2:
        return
    reading, name = READINGS[data[0] % len(READINGS)], NAMES[data[1] % len(NAMES)]
    output = ["out.csv", "out"][data[1] >> 3 & 1]
    Path(name).write_bytes(data[2:])
    request = Request(name, reading, output, False, True, None, False, {}, (), ())
    try:
        batches = list(psi_party._open(request).batches())
    except InputError:
        batches = None
    try:
        whole = party.read(name, reading, output)
        whole.copy_rows(np.flatnonzero(whole.keys.groups >= 0), len, True)
    except InputError:
        return
    # A batch tells its decimal mark from fewer cells.
    assert batches is not None or reading.amount
    if batches is not None:
        assert [key for batch in batches for key in _by_row(batch.keys)] == _by_row(whole.keys)


def _by_row(keys):
    return [keys.digests[group].tobytes() if group >= 0 else None for group in keys.groups]
