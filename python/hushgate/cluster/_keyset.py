"""A party's keys on disk: read in batches, made distinct, and traced back to their rows.

Each distinct key of a batch is an *entry*, and entries are numbered through the batches. A record
has words of 32 bits: four of a key's digest, one of its entry, and for a sum four of its amount.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushgate import _core
from hushgate._errors import InputError
from hushgate.apps import _keys
from hushgate.apps._keys import Hashed, Keys
from hushgate.apps._sums import DIGITS, Decimals
from hushgate.cluster import _spill
from hushgate.cluster._spill import Folder, Log, Parts, Records

MAX_KEYS = 4_000_000_000
KEY, ENTRY, AMOUNT = slice(0, 4), 4, slice(5, None)
#: The entry of a record that only pads.
NO_ENTRY = (1 << 32) - 1

_BUCKET_BITS = 12
_WORD = 0xFFFF_FFFF


class Batch(NamedTuple):
    """Some rows, in order."""

    keys: Keys
    amounts: Decimals | None


class Oddities:
    """Gathers the batches' oddities, so that each kind brings one warning."""

    def __init__(self, normalize: tuple[str, ...], kind: str = "text") -> None:
        self._normalize, self._kind = normalize, kind
        self._tallies: dict[str, tuple[int, int]] = {}

    def keys(self, hashed: Hashed, offset: int = 0) -> Keys:
        """A batch's keys. Its places count from `offset`."""
        digests, groups, oddities = hashed
        for name, (count, first) in oddities.items():
            earlier, first = self._tallies.get(name, (0, first + offset))
            self._tallies[name] = (earlier + count, first)
        return Keys.from_core((digests, groups, {}), self._normalize, str, self._kind)

    def warn(self, place: Callable[[int], str]) -> None:
        """After the last batch."""
        Keys.from_core((b"", b"", self._tallies), self._normalize, place, self._kind)


class KeySet:
    """A context manager. Its memory is that of a batch, and in the end a bit for each entry."""

    def __init__(self, batches: Iterable[Batch], pad_to: int | None, folder: Folder) -> None:
        self.folder, self._logs = folder, list[Log]()
        #: The number of distinct keys with any padding, and the decimal places of their amounts.
        self.size = self.places = 0
        try:
            self._groups, self._distinct, self._repeats = (self.new_log() for _ in range(3))
            self._starts = [0]
            self._merge(*self._scatter(iter(batches)))
            self._pad(pad_to)
        except BaseException:
            self.close()
            raise

    def new_log(self) -> Log:
        """A further file, which closes with the set."""
        self._logs.append(Log(self.folder))
        return self._logs[-1]

    def padding(self, count: int) -> Iterator[Records]:
        """So many records with random digests, which match nothing, and no amount."""
        for start in range(0, count, _spill.LOT):
            records = np.zeros((min(_spill.LOT, count - start), self.width), np.uint32)
            records[:, KEY] = np.frombuffer(os.urandom(16 * len(records)), np.uint32).reshape(-1, 4)
            records[:, ENTRY] = NO_ENTRY
            yield records

    def take_records(self) -> Iterator[Records]:
        """Each distinct key once, and the padding. This frees their file, so it serves once."""
        yield from self._distinct
        self._distinct.close()

    def matches(self, entries: Iterable[NDArray[np.uint32]]) -> Iterator[NDArray[np.bool_]]:
        """For each batch, which of its rows have the key of one of these records' entries."""
        marks = np.zeros(self._starts[-1] // 8 + 1, np.uint8)

        def mark(some: NDArray[np.uint32]) -> None:
            np.bitwise_or.at(marks, some >> 3, (1 << (some & 7)).astype(np.uint8))

        for some in entries:
            mark(some)
        for repeats, firsts in self._repeats:
            mark(repeats[marks[firsts >> 3] >> (firsts & 7) & 1 == 1])
        for groups, start, end in zip(self._groups, self._starts, self._starts[1:], strict=False):
            bits = np.unpackbits(marks[start // 8 : end // 8 + 1], bitorder="little")
            # A blank key's group is -1.
            yield np.append(bits[start % 8 :][: end - start].view(bool), False)[groups]

    def close(self) -> None:
        """Frees the disk."""
        for log in self._logs:
            log.close()

    def __enter__(self) -> "KeySet":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _scatter(self, batches: Iterator[Batch]) -> tuple[Parts, Log, list[int]]:
        """Puts equal keys in one bucket. Also returns the buckets' file and each batch's places."""
        first = next(batches)
        #: What the peer is told about the keys. It keeps one of them, if there is any.
        self.form = replace(first.keys, groups=np.empty(0, np.int32))
        self.width = ENTRY + 1 + 4 * (first.amounts is not None)
        log, places, magnitude = self.new_log(), [], 0
        buckets = Parts(log, 1 << _BUCKET_BITS, self.width)
        # Whoever chose the keys cannot make them crowd into one bucket.
        multiplier = np.uint64(secrets.randbits(64) | 1)
        for keys, amounts in chain([first], batches):
            start, count = self._starts[-1], len(keys.digests)
            if start + count > MAX_KEYS:
                raise InputError(f"a set may have at most {MAX_KEYS:,} rows with a key")
            sample = (keys if count else self.form).digests[:1].copy()
            self.form = replace(self.form, digests=sample, parts=max(self.form.parts, keys.parts))
            records = np.empty((count, self.width), np.uint32)
            records[:, KEY] = keys.digests.view(np.uint32)
            records[:, ENTRY] = np.arange(start, start + count)
            if amounts is not None:
                records[:, AMOUNT] = amounts.by_key(keys.groups, count).view("<u4")
                places.append(amounts.places)
                total = int(np.abs(amounts.scaled.astype(object)).sum())
                magnitude += total * 10 ** (DIGITS - amounts.places)
            buckets.add(
                records, keys.digests.view(np.uint64)[:, 0] * multiplier >> 64 - _BUCKET_BITS
            )
            self._groups.append(keys.groups)
            self._starts.append(start + count)
        self.places = max(places, default=0)
        if magnitude >= 10 ** (2 * DIGITS - self.places):
            raise InputError(
                f"the numbers to add, with {self.places} decimal places each, come to more than "
                f"{DIGITS} digits; round them"
            )
        buckets.flush()
        return buckets, log, places

    def _merge(self, buckets: Parts, log: Log, places: list[int]) -> None:
        """Keeps one entry of each key, with the total of its amounts, and notes the others."""
        total, shifts = len(buckets.counts), self.places - np.array(places, np.int64)
        step = max(total * _spill.LOT // max(self._starts[-1], 1), 1)
        for first in range(0, total, step):
            records, is_new = _sorted(buckets.read(first, min(first + step, total)))
            kept, entries = records.compress(is_new, axis=0), records[:, ENTRY]
            if places and len(records):
                batch = np.searchsorted(self._starts, entries, "right") - 1
                words = _scaled(records[:, AMOUNT].astype(np.int64), shifts[batch])
                kept[:, AMOUNT] = _carried(np.add.reduceat(words, np.flatnonzero(is_new)))
            firsts = kept[is_new.cumsum()[~is_new] - 1, ENTRY]
            self._repeats.append(np.stack([entries[~is_new], firsts]))
            self._distinct.append(kept)
            self.size += len(kept)
        log.close()

    def _pad(self, pad_to: int | None) -> None:
        if pad_to is not None and self.size > pad_to:
            raise InputError(
                f"there are {self.size:,} distinct keys, too many to pad to {pad_to:,}"
            )
        # An empty set passes for one of a single key.
        for records in self.padding(max(pad_to or self.size, 1) - self.size):
            self._distinct.append(records)
            self.size += len(records)


def batches_of(values: Any, normalize: Any, numbers: Any) -> Iterator[Batch]:
    """Keys as `apps.psi` takes them, and perhaps a number for each, from any iterables."""
    steps = _keys.canonical(normalize)
    oddities, offset = Oddities(steps), 0
    take = None if numbers is None else _taker(numbers)
    for batch in chain([[]], _keys._batches(values)):
        hasher = _core.KeyHasher(steps, False)
        with _counting_from(offset):
            hasher.add_values(batch, _keys._spell)
            amounts = None if take is None else Decimals.of(take(offset, len(batch)))
        if amounts is not None and len(amounts.scaled) < len(batch):
            raise InputError("`sum` has fewer numbers than there are rows")
        has_parts = any(issubclass(kind, tuple | list) for kind in set(map(type, batch)))
        lengths = (len(key) for key in batch if isinstance(key, tuple | list)) if has_parts else ()
        keys = oddities.keys(hasher.finish(), offset)
        yield Batch(replace(keys, parts=max([1, *lengths])), amounts)
        offset += len(batch)
    if take is not None and len(take(offset, 1)):
        raise InputError(f"`sum` has more numbers than the {offset:,} rows")
    oddities.warn(lambda index: f"key {index}")


def _taker(numbers: Any) -> Callable[[int, int], Any]:
    """A function that gives so many numbers from a row on, and is called for the rows in order."""
    if hasattr(numbers, "__array__") and np.ndim(numbers):
        array = np.asanyarray(numbers)
        return lambda start, count: array[start : start + count]
    if isinstance(numbers, str | bytes | dict | set) or not np.iterable(numbers):
        raise InputError("at party 0, `sum` is an iterable with one number a row")
    items = iter(numbers)
    return lambda start, count: list(islice(items, count))


@contextmanager
def _counting_from(offset: int) -> Iterator[None]:
    """An error names a row by its place in the batch."""
    try:
        yield
    except InputError as error:
        row = r"(?:(?<=^key )|(?<=^element \[))\d+"
        raise InputError(re.sub(row, lambda at: str(int(at[0]) + offset), str(error))) from None


def _sorted(records: Records) -> tuple[Records, NDArray[np.bool_]]:
    """The records with equal keys together, and whether each is the first of its key."""
    high, low = np.ascontiguousarray(records[:, KEY]).view(np.uint64).T

    def changes(order: NDArray[np.intp]) -> list[NDArray[np.bool_]]:
        return [np.diff(half[order]) != 0 for half in (high, low)]

    order = np.argsort(high)
    in_high, in_low = changes(order)
    # Half a digest sorts many times faster, and nearly always tells keys apart.
    if (in_low & ~in_high).any():
        order = np.lexsort((low, high))
        in_high, in_low = changes(order)
    return records.take(order, axis=0), np.append(True, in_high | in_low)[: len(records)]


def _scaled(words: NDArray[np.int64], shifts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each amount times ten to its shift, modulo 2^128."""
    while shifts.any():
        step = shifts.clip(max=9)
        words, shifts = _carried(words * 10 ** step[:, None]), shifts - step
    return words


def _carried(words: NDArray[np.int64]) -> NDArray[np.int64]:
    for place in range(words.shape[1] - 1):
        words[:, place + 1] += words[:, place] >> 32
    return words & _WORD
