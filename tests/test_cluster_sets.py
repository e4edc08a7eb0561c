"""What a driver does alone: the shards' size, spilled sets, and files that are read in blocks."""

import csv
import gzip
import io
import os
import random
import stat
import warnings
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hushgate import InputError
from hushgate._cli.cluster import psi_party
from hushgate._cli.cluster import text as blocks
from hushgate._cli.psi import parquet, party, source, text
from hushgate._cli.psi.request import Reading, Request
from hushgate.apps._keys import Keys
from hushgate.cluster import _keyset, _spill
from hushgate.cluster._keyset import AMOUNT, ENTRY, KEY, NO_ENTRY, Batch, KeySet, batches_of
from hushgate.cluster._partition import capacity, deal
from hushgate.cluster._psi import Matches
from support import ROOT


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(_spill, "LOT", 64)
    monkeypatch.setattr(_keyset._keys, "_BATCH", 37)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 37)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    monkeypatch.setattr(source, "PIECE_BYTES", 61)
    monkeypatch.setattr(text, "PIECE_BYTES", 400)


def binomial_tail(keys, shards, size):
    """The probability that one shard gets more than `size` keys, from the terms themselves."""
    with mpmath.workdps(40):
        p, k = mpmath.mpf(1) / shards, size + 1
        term = mpmath.binomial(keys, k) * p**k * (1 - p) ** (keys - k)
    total, relative = 0.0, 1.0
    while k <= keys and relative > 1e-15:
        total += relative
        relative *= (keys - k) / (k + 1) / (shards - 1)
        k += 1
    return float(term) * total


@pytest.mark.parametrize("keys", [1, 2, 40, 41, 43, 1000, 10**6, 2 * 10**7, 10**9, 4 * 10**9])
@pytest.mark.parametrize("shards", [2, 3, 20, 954, 65_536])
def test_an_overflow_at_either_party_is_rarer_than_promised(keys, shards):
    size = capacity(keys, shards)
    assert keys / shards <= size <= keys
    assert 2 * shards * binomial_tail(keys, shards, size) < 2**-40
    # Nor is the padding wasteful: four fifths of it would not do.
    less = int(keys / shards + 0.8 * (size - keys / shards)) - 1
    assert 2 * shards * binomial_tail(keys, shards, max(less, 0)) > 2**-40


def test_the_manuals_capacities():
    manual = (ROOT / "docs/clusters.md").read_text()
    assert f"{capacity(2 * 10**7, 20):,}" in manual
    assert f"{capacity(10**9, 954):,}" in manual


def digests_of(keys):
    return [digest.tobytes() for digest in Keys.of(keys).digests]


def shards_of(keys, key, pad_to=None):
    with KeySet(batches_of(keys, (), None), pad_to, None) as own:
        parts = deal(own, 7, key)
        return [parts.read(shard, shard + 1) for shard in range(7)]


def test_shards_are_equally_long_and_the_key_decides_them():
    def homes(shards):
        real = [shard[shard[:, ENTRY] != NO_ENTRY, KEY] for shard in shards]
        return {row.tobytes(): number for number, rows in enumerate(real) for row in rows}

    first, second = shards_of(range(900), b"1" * 32), shards_of(range(300), b"1" * 32, 900)
    assert {len(shard) for shard in first + second} == {capacity(900, 7)}
    everything = np.concatenate(first)[:, KEY]
    assert len(np.unique(everything, axis=0)) == len(everything)
    assert homes(first).keys() == set(digests_of(range(900)))
    assert homes(second).items() <= homes(first).items()
    assert len(homes(shards_of(range(900), b"2" * 32)).items() & homes(first).items()) < 200


def matches_of(own, digests):
    """As if the peer had these."""
    matches = Matches(own, deal(own, 3, os.urandom(32)), own.new_log(), [2, 0, 1])
    for shard in matches.order:
        rows = matches.parts.read(shard, shard + 1)[:, KEY]
        matches.flags.append(np.packbits([row.tobytes() in digests for row in rows]))
    return matches


def totals_of(own):
    unit = Fraction(1, 10**own.places)
    return {
        row[KEY].tobytes(): int.from_bytes(row[AMOUNT].tobytes(), "little", signed=True) * unit
        for records in own.take_records()
        for row in records
    }


def test_repeated_and_blank_keys_come_back_as_rows():
    keys = random.Random(0).choices([*map(str, range(300)), "", None], k=1000)
    with pytest.warns(RuntimeWarning) as caught:
        own = KeySet(batches_of(iter(keys), (), None), None, None)
    blank = [row for row, key in enumerate(keys) if not key]
    message = f"{len(blank)} blank key(s) match nothing; the first is key {blank[0]}"
    assert [str(warning.message) for warning in caught] == [message]
    theirs = set(map(str, range(200, 400)))
    with own:
        assert own.size == len(set(filter(None, keys)))
        matches = matches_of(own, set(digests_of(theirs)))
        count, rows = matches.count(), matches.rows()
    assert count == len(theirs & set(keys))
    assert rows.tolist() == [row for row, key in enumerate(keys) if key in theirs]


def test_keys_that_share_half_a_digest_stay_apart():
    def batch(*lows):
        digests = np.array([[7, low] for low in lows], np.uint64).view(np.uint8)
        return Batch(Keys(digests, np.arange(len(lows), dtype=np.int32), (), {}), None)

    with KeySet([batch(1, 2), batch(3, 1), batch(2)], None, None) as own:
        assert own.size == 3


def test_amounts_add_up_over_batches_of_different_scales():
    draw = random.Random(1)
    keys = [draw.randrange(40) for _ in range(300)]
    amounts = [
        Decimal(draw.randint(-(10**9), 10**9)).scaleb(-3 * (row // 37)) for row in range(300)
    ]
    expected = defaultdict(Fraction)
    for key, amount in zip(keys, amounts, strict=True):
        expected[digests_of([key])[0]] += Fraction(amount)
    with KeySet(batches_of(keys, (), iter(amounts)), None, None) as own:
        assert totals_of(own) == expected


@pytest.mark.parametrize(
    ("keys", "amounts", "pad_to", "words"),
    [
        (range(50), range(49), None, "fewer numbers"),
        (range(50), np.arange(51), None, "more numbers than the 50 rows"),
        (range(50), [0] * 45 + ["x"] * 5, None, r"element \[45\]"),
        (range(50), [10**30] * 37 + ["1e-9"] * 13, None, "more than 38 digits"),
        ([*range(45), 0.5], None, None, "key 45 is a float"),
        (range(50), None, 49, "too many to pad"),
        ("text", None, None, "a list"),
    ],
)
def test_bad_sets(keys, amounts, pad_to, words):
    with pytest.raises(InputError, match=words):
        KeySet(batches_of(keys, (), amounts), pad_to, None)


def test_spilled_files_have_no_name_and_one_reader(tmp_path):
    with KeySet(batches_of(range(100), (), None), None, tmp_path) as own:
        status = os.fstat(own.new_log()._file.fileno())
        assert (stat.S_IMODE(status.st_mode), status.st_nlink) == (0o600, 0)
        assert list(tmp_path.iterdir()) == []
    assert all(log._file.closed for log in own._logs)
    with pytest.raises(InputError, match=r"cannot keep temporary files in .*absent"):
        KeySet(batches_of(range(100), (), None), None, tmp_path / "absent")


def opened(path, reading, output=None):
    request = Request(str(path), reading, output, False, False, None, False, {}, (), ())
    return psi_party._open(request)


def both_ways(path, reading, output="out.csv"):
    """Every second key's rows and the warnings: from blocks, and from the file as a whole."""
    ours, whole = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings(record=True) as expected:
        warnings.simplefilter("always")
        contents = party.read(str(path), reading, output)
    groups = contents.keys.groups
    guarded = contents.copy_rows(np.flatnonzero(groups % 2 == 0), whole.write, True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        file = opened(path, reading, output)
        own = KeySet(file.batches(), None, None)
    with own:
        chosen = {digest.tobytes() for digest in contents.keys.digests[::2]}
        assert file.copy_rows(matches_of(own, chosen), ours.write, True) == guarded
        assert (own.form.facts, own.form.parts) == (contents.keys.facts, contents.parts)
    assert [str(one.message) for one in caught] == [str(one.message) for one in expected]
    assert ours.getvalue() == whole.getvalue()
    return ours.getvalue(), len(own._starts) - 1


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("seed", range(4))
def test_blocks_end_with_rows(tmp_path, seed, line_break, has_header):
    draw, written = random.Random(seed), io.StringIO()
    notes = ["a", "b,c", 'say "so"', f"x{line_break}y", f"z{line_break}" * 150, "=1+1", "", "é"]
    rows = [[f"k{draw.randrange(90)}", draw.choice(notes)] for _ in range(200)]
    rows[150][0], rows[170][0] = "", " padded"
    writer = csv.writer(written, lineterminator=line_break)
    for row in [["id", "note"]] * has_header + rows:
        writer.writerows([row, *[[]] * draw.choice([0, 0, 0, 2])])
    (tmp_path / "in.csv").write_bytes(written.getvalue().rstrip().encode())
    reading = Reading(on=("1",), header=has_header, delimiter=",")
    copied, batches = both_ways(tmp_path / "in.csv", reading)
    assert batches > 10
    keys = list(dict.fromkeys(key for key, _ in rows if key))[::2]
    got = list(csv.reader(io.StringIO(copied.decode().replace("'=", "="), newline="")))
    assert got[has_header:] == [row for row in rows if row[0] in keys]


VARIANTS = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + "".join(
    f"1\t{n % 70 + 1}\t.\tA\t{['C', 'G,T,C', '.'][n % 3]}\t.\t.\t.\n" for n in range(200)
)
TABLE = "sep=;\nid;name\n" + "".join(f"{n % 150};Zoë {n % 7}\n" for n in range(200))


@pytest.mark.parametrize(
    "content",
    [
        VARIANTS.encode(),
        gzip.compress(TABLE.encode()),
        TABLE.encode("utf-16"),
        "".join(f"a{n}@example.com\n" for n in range(99)).encode(),
        b"id,name\n",
        b"",
    ],
    ids=["vcf", "gzip", "utf-16", "list", "header", "empty"],
)
def test_every_kind_of_text(tmp_path, content):
    (tmp_path / "in").write_bytes(content)
    copied, batches = both_ways(tmp_path / "in", Reading())
    assert len(content) < 10 or (batches > 3 and len(copied) > 500)


@pytest.mark.parametrize("rows", [0, 200])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_parquet(tmp_path, output, rows):
    ids = pa.array([None if n == 120 else n % 150 for n in range(rows)], pa.int64())
    table = pa.table({"id": ids, "paid": np.arange(rows) / 4})
    pq.write_table(table, tmp_path / "in", row_group_size=80)
    both_ways(tmp_path / "in", Reading(on=("id",)), output)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        file = opened(tmp_path / "in", Reading(on=("id",), amount="paid"))
        with KeySet(file.batches(), None, None) as own:
            assert sum(totals_of(own).values()) == sum(n / 4 for n in range(rows) if n != 120)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("k;1;2\n", "line 202"),
        ('"k\n;1\n', "line 202"),
        ("k;five\n", "line 202, column 2"),
        ("k;1\n" * 200 + "k;1,5\n", "do not fit those above"),
    ],
)
def test_a_fault_in_a_late_block_is_found(tmp_path, last, words):
    (tmp_path / "in").write_text("id;paid\n" + "k;2.5\n" * 200 + last)
    with pytest.raises(InputError, match=words):
        KeySet(opened(tmp_path / "in", Reading(on=("id",), amount="paid")).batches(), None, None)


def test_a_file_that_changes_is_not_copied(tmp_path):
    (tmp_path / "in").write_text(TABLE)
    file = opened(tmp_path / "in", Reading(), "out.csv")
    with KeySet(file.batches(), None, None) as own:
        (tmp_path / "in").write_text(TABLE + "1;more\n")
        with pytest.raises(InputError, match="changed while it was in use"):
            file.copy_rows(matches_of(own, set()), len, True)
