"""A layer's float weights as a row for each filter, and ways to round them."""

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._compiler.builder import fraction_for
from hushgate.nn._graph import Node

_LLOYD_ROUNDS = 12
# With more bits than this, clipping the largest weights hardly ever pays.
_CLIPPED_BITS = 6


def filters_of(node: Node) -> Array:
    """Of a `conv` or a `dense`."""
    weights: Array = node.options["weights"]
    return weights.reshape(len(weights), -1) if node.op == "conv" else weights.T


def laid_out(node: Node, filters: Array) -> Array:
    """Undoes `filters_of`, for any number of filters."""
    if node.op == "dense":
        return filters.T
    return filters.reshape(len(filters), *node.options["weights"].shape[1:])


def is_binary(node: Node) -> bool:
    """Whether each filter is plus or minus one number, as after folding a normalisation into ±1."""
    filters = filters_of(node)

    def is_flat(rows: Array) -> bool:
        sizes = np.abs(rows)
        return bool((np.ptp(sizes, axis=1) <= 1e-6 * sizes.max(1)).all())

    return (
        filters.shape[1] > 1 and is_flat(filters[:1]) and is_flat(filters) and bool(filters.any())
    )


def best_fraction(weights: Array, bits: int) -> int:
    """The fractional bits with which signed integers of `bits` bits come closest."""
    fraction = fraction_for(float(max(weights.max(), -weights.min())), bits - 1)
    if bits > _CLIPPED_BITS:
        return fraction

    def error(fraction: int) -> float:
        return float(
            np.square(np.ldexp(rounded(weights, fraction, bits), -fraction) - weights).sum()
        )

    return min(fraction, fraction + 1, key=error)


def rounded(weights: Array, fraction: int, bits: int) -> Array:
    """As whole floats that fit a signed width."""
    result: Array = np.asarray(np.rint(weights * 2.0**fraction))
    return result.clip(-(1 << bits - 1), (1 << bits - 1) - 1)


def clustered(filters: Array, count: int) -> tuple[Array, Array]:
    """For each filter a rising codebook of `count` weights, and each weight's place in it.

    This is Lloyd's k-means from evenly spaced centres, so it draws nothing at random.
    """
    spread = np.linspace(0, 1, 2 * count + 1)[1::2]
    low, high = filters.min(1, keepdims=True), filters.max(1, keepdims=True)
    codebook = low + (high - low) * spread
    starts = np.arange(len(filters))[:, None] * count
    for _ in range(_LLOYD_ROUNDS):
        indices = np.zeros(filters.shape, np.uint8)
        for edge in (codebook[:, 1:] + codebook[:, :-1]).T / 2:
            indices += filters > edge[:, None]
        bins = (starts + indices).ravel()
        sums, members = (
            np.bincount(bins, values, codebook.size).reshape(codebook.shape)
            for values in (filters.ravel(), None)
        )
        codebook = np.where(members, sums / np.maximum(members, 1), codebook)
    return codebook, indices
