"""A permutation that no party knows: each in turn applies one of its own, by a switching network.

The network is Waksman's ("A Permutation Network", 1968), for any length, as in Beauquier and Darrot
(2002). Any setting of its switches is a permutation, and one honest party makes the whole uniform.
"""

import os
from typing import Any

import numpy as np

from hushgate._array import steps
from hushgate._array.clear import Array
from hushgate._array.dtypes import BOOL
from hushgate._array.secret import SecretArray
from hushgate._array.storage import annotate
from hushgate._array.values import as_value


def shuffle(x: Any) -> Any:
    """A copy of `x` with its rows in a uniformly random order, which no party knows."""
    value = as_value(x, weak=False)
    if not value.shape:
        raise ValueError("shuffle takes an array of at least one dimension")
    count = value.shape[0]
    if not isinstance(value, SecretArray):
        return np.asarray(x)[random_order(count)]
    engine, rows, network = value._engine, steps.raw(value).copy(), layers(count)
    sizes = [len(firsts) for firsts, _ in network]
    for owner in range(engine.parties):
        own = route(random_order(count)).tobytes() if owner == engine.party else None
        secret = annotate(engine, value.shape).input(owner, BOOL.core, sum(sizes), own)
        switches = steps.wrap(engine, secret, BOOL, (sum(sizes),)).reshape(
            -1, *[1] * (rows.ndim - 1)
        )
        for (firsts, stride), end in zip(network, np.cumsum(sizes), strict=True):
            pairs = rows[np.stack([firsts, firsts + stride])]
            change = steps.apply(
                "select", rows._type, switches[end - len(firsts) : end], pairs[0] ^ pairs[1], 0
            )
            rows[np.stack([firsts, firsts + stride])] = pairs ^ change
    return steps.retyped(rows, value._type)


def random_order(count: int) -> Array:
    """The order of 128-bit keys from the operating system. A tie is too unlikely to matter."""
    return np.lexsort(np.frombuffer(os.urandom(16 * count), np.uint64).reshape(2, count))


def layers(count: int) -> list[tuple[Array, int]]:
    """For each layer, the first position of each switch, and how far away the second is."""
    strides = [1 << level for level in range(max(count - 1, 0).bit_length())]

    def layer(stride: int, reach: int) -> tuple[Array, int]:
        return np.flatnonzero(np.arange(count - reach) & stride == 0), stride

    # On the way out, the last switch of each even subnetwork is not needed.
    return [layer(s, s) for s in strides] + [layer(s, 2 * s) for s in reversed(strides)]


def route(order: Array) -> Array:
    """The switches, layer after layer, that turn `x` into `x[order]`."""
    network = layers(len(order))
    depth = len(network) // 2
    places = np.arange(1 << depth)
    source = np.concatenate([order, places[len(order) :]])
    settings = [np.empty(0, bool)] * (len(network) + 1)
    for level in range(depth):
        stride, target = 1 << level, np.empty_like(source)
        target[source] = places
        # Outputs that follow each other here must pass through the same half. Each such cycle is
        # named by its greatest member, and so the missing switches come out straight.
        following, name = target[source[places ^ stride] ^ stride], places
        for _ in range(depth - level - 1):
            name, following = np.maximum(name, name[following]), following[following]
        half = name > name[places ^ stride]
        settings[level] = half[target[network[level][0]]]
        settings[-1 - level] = half[network[-1 - level][0]]
        source[places & ~stride | half * stride] = source & ~stride | half * stride
    return np.concatenate(settings)
