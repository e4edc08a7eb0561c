"""Takes secret arrays from the workers' sessions into the drivers', as two uniform shares.

Party 0's share is a mask that both sessions' parties drew, and party 1's is the array under that
mask. Either alone is independent of the array, and each attempt draws its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate._array import dtypes
from hushgate._array.dtypes import DType
from hushgate._array.secret import SecretArray
from hushgate._errors import InputError
from hushgate._session import Session


@dataclass(frozen=True, repr=False)
class Share:
    """One party's half of an array."""

    dtype: DType
    shape: tuple[int, ...]
    #: Whether the halves add up to the array's bits, and are not joined by XOR.
    is_additive: bool
    #: Flat, and unsigned.
    words: NDArray[Any]


def split(s: Session, tree: Any, for_sum: bool) -> Any:
    """At a worker: `tree`, with this party's share in place of each secret array."""

    def share(x: Any) -> Share:
        if not isinstance(x, SecretArray):
            raise TypeError(
                "a shard's function returns secret arrays, or tuples, lists and dicts of them, "
                f"not {type(x).__name__}; `s.constant` makes one of a public value"
            )
        # A sum widens before it adds.
        ty = dtypes.widened(x._type) if for_sum else x._type
        # Shares wrap around by design, of which `plain` would warn.
        is_additive = for_sum and ty.kind != "f" and s.protocol != "plain"
        flat = x.astype(ty).reshape(-1)
        bits: Any = flat.astype(_word(ty)) if ty is dtypes.BOOL else flat.view(_word(ty))
        mask = s.random(bits.shape, _word(ty))
        halves = [s.reveal(mask, to=0), s.reveal(bits - mask if is_additive else bits ^ mask, to=1)]
        return Share(ty, x.shape, is_additive, halves[s.party])

    return _zip(lambda leaves: share(leaves[0]), [tree])


def total(s: Session, trees: Sequence[Any]) -> Any:
    """At a driver: the secret sum over the shards of what `split` gave `for_sum`."""

    def add_up(shares: Sequence[Share]) -> Any:
        first = _checked(shares)
        if not first.is_additive:
            parts = (_join(s, first, share.words).reshape(first.shape) for share in shares)
            return sum(parts, next(parts))
        # The shares' sums are shares of the sum, so the session's work is that of one shard.
        words = first.words.copy()
        for share in shares[1:]:
            words += share.words
        return _join(s, first, words & _word(first.dtype).max).reshape(first.shape)

    return _zip(add_up, trees)


def stacked(s: Session, trees: Sequence[Any]) -> Any:
    """At a driver: the secret arrays, each with a first axis for the shards."""

    def stack(shares: Sequence[Share]) -> Any:
        first, words = _checked(shares), np.concatenate([share.words for share in shares])
        return _join(s, first, words).reshape(len(shares), *first.shape)

    return _zip(stack, trees)


def _word(ty: DType) -> DType:
    return dtypes.of_width("u", ty.bits)


def _join(s: Session, like: Share, words: NDArray[Any]) -> Any:
    ty = like.dtype
    halves: list[Any] = [s.input(words, party, _word(ty), words.shape) for party in range(2)]
    bits = halves[0] + halves[1] if like.is_additive else halves[0] ^ halves[1]
    return bits.astype(ty) if ty is dtypes.BOOL else bits.view(ty).copy()


def _checked(shares: Sequence[Share]) -> Share:
    first = shares[0]
    for number, share in enumerate(shares):
        if (share.dtype, share.shape) != (first.dtype, first.shape):
            raise InputError(
                f"shard 0 gives {first.dtype} of shape {first.shape}, but shard {number} gives "
                f"{share.dtype} of shape {share.shape}; every shard must give the same"
            )
    return first


def _zip(function: Callable[[Sequence[Any]], Any], trees: Sequence[Any]) -> Any:
    """The first tree's form, with `function` of all the trees' leaves at each place."""
    first = trees[0]
    if any(_form(tree) != _form(first) for tree in trees):
        raise InputError("every shard must give arrays under the same names, or as many of them")
    if isinstance(first, dict):
        # In one order at both parties, as in `reveal`.
        items = {key: _zip(function, [t[key] for t in trees]) for key in sorted(first, key=str)}
        return {key: items[key] for key in first}
    if isinstance(first, list | tuple):
        parts = [_zip(function, items) for items in zip(*trees, strict=True)]
        return parts if isinstance(first, list) else getattr(first, "_make", tuple)(parts)
    return function(trees)


def _form(tree: Any) -> object:
    if isinstance(tree, dict):
        return set(tree)
    return len(tree) if isinstance(tree, list | tuple) else None
