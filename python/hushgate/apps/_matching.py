"""The choice among the ways of matching keys."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hushgate._session import Session
from hushgate.apps import _bins, _bitwise, _sort_merge
from hushgate.apps._sets import Bytes, OwnSet, Slots


def slots(s: Session, own: OwnSet, payloads: Bytes, bits: dict[int, int]) -> Iterator[Slots]:
    """The common keys, in secret. `bits` has the width of each party's payloads, if it gives any,
    and `payloads` a row for each own key. Parties may know which key a slot is for."""
    if own.method == "bitwise":
        return _bitwise.slots(s, own, payloads, bits)
    # Nothing binds a cheater to the tags that it got for the bins.
    if own.method == "sort" or s._engine.resists_cheating:
        return _sort_merge.slots(s, own, payloads, bits)
    return _bins.slots(s, own, payloads, bits)


def release(
    s: Session, own: OwnSet, recipients: list[int], fewer_than: int | None
) -> NDArray[np.bool_] | None:
    """At a recipient, whether each own key is common, unless `fewer_than` or more are."""
    if own.method == "bitwise":
        return _bitwise.release(s, own, recipients, fewer_than)
    if own.method == "sort" or (s._engine.resists_cheating and fewer_than is not None):
        return _sort_merge.release(s, own, recipients, fewer_than)
    return _bins.release(s, own, recipients, fewer_than)
