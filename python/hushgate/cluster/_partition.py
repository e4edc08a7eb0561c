"""Deals a set's keys into shards by a keyed hash, and pads each shard to one public size."""

import math
from bisect import bisect_left

import numpy as np

from hushgate._errors import InputError
from hushgate.cluster._keyset import KEY, KeySet
from hushgate.cluster._spill import Parts

#: Some shard of one party overflows at most once in two to this power, so one of either party's
#: at most once in 2^40.
OVERFLOW_BITS = 41


def capacity(keys: int, shards: int) -> int:
    """How many records each of the `shards` has, for a set of so many `keys`.

    A shard's load is binomial, and reaches `k` with a probability of at most `exp(-n D(k/n || p))`,
    where D is the relative entropy (Chernoff's bound). The shards' probabilities add up at worst.
    """
    if shards == 1:
        return keys
    # A remainder of 64 bits is not quite uniform.
    mean = keys * (1 / shards + 2.0**-64)
    needed = OVERFLOW_BITS * math.log(2) + math.log(shards)

    def is_enough(size: int) -> bool:
        load, rest = size + 1, keys - size - 1
        below = rest * math.log1p((mean - load) / (keys - mean)) if rest else 0.0
        return load * math.log(load / mean) + below >= needed

    least = math.ceil(mean)
    return least + bisect_left(range(least, keys), True, key=is_enough)


def deal(own: KeySet, shards: int, key: bytes) -> Parts:
    """The set as `shards` parts of equal length.

    The peer can time this, so every step is for a public number of records.
    """
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    # On distinct digests, single blocks of AES are a pseudorandom function.
    hasher = Cipher(algorithms.AES(key[:16]), modes.ECB()).encryptor()
    parts, room = Parts(own.new_log(), shards, own.width), capacity(own.size, shards)
    for records in own.take_records():
        hashes = np.frombuffer(hasher.update(records[:, KEY].tobytes()), "<u8")[::2]
        parts.add(records, hashes % np.uint64(shards))
    parts.flush()
    if parts.counts.max() > room:
        raise InputError(
            "a shard has overflowed, which chance does less than once in 2^40 runs; no key was "
            "compared. If it happens again, distrust the peer."
        )
    ends, start = (room - parts.counts).cumsum(), 0
    for records in own.padding(shards * room - own.size):
        parts.add(records, np.searchsorted(ends, np.arange(start, start + len(records)), "right"))
        start += len(records)
    parts.flush()
    return parts
