"""The private join: the rows whose keys all parties have, side by side and still secret."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from hushgate._array import shuffling
from hushgate._array.storage import MAX_ARRAY_BITS
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate.apps import _columns, _matching
from hushgate.apps._sets import OwnSet


def join(
    s: Session,
    keys: Any,
    values: Any = None,
    *,
    types: Sequence[Any] | None = None,
    duplicates: str = "refuse",
    shuffle: bool = True,
    pad_to: int | None = None,
    normalize: str | Iterable[str] = (),
    method: str = "auto",
    universe: Any = None,
    peer_limit: int | None = None,
) -> dict[str, Any]:
    """Joins the parties' tables on their keys, and reveals nothing.

    `values` has a row for each key: an array, or a dict of them by name. The result has `matched`,
    secret bools of which one is true for each common key, and `values`, with each party's in the
    form that it gave them. All are aligned, and zero where there is no match.

    `types` declares each party's values: `None`, a dtype, a dtype and the shape of a row, or a dict
    of those. Without it, each owner's stand. Rows with the same key are refused, unless
    `duplicates` is "first", "last" or "sum".

    The rows come in an order that no party knows. `shuffle=False` saves most of the cost, but then
    a party may know which key a row is for, so reveal only what takes all the rows together. The
    other options are those of `psi`.
    """
    if duplicates not in _columns.DUPLICATES:
        raise InputError(f"`duplicates` is one of {', '.join(_columns.DUPLICATES)}")
    own = OwnSet.of(keys, normalize, pad_to, method, universe).watching(peer_limit)
    declared = None if types is None else _columns.declared(types, s.parties)
    expected = declared[s.party] if declared else None
    layout, payloads = _columns.pack(values, expected, own.keys, duplicates)
    own.agree(s, "join", shuffle=bool(shuffle), types=declared)
    layouts = declared or _columns.hear(s, layout)
    bits = {party: width for party, one in enumerate(layouts) if (width := _columns.bits(one))}
    width = 1 + sum(bits.values()) if shuffle else max(bits.values(), default=1)
    own = own.watching(peer_limit, partial(_check_table, width))

    pieces = list(_matching.slots(s, own, payloads, bits))
    matched: Any = np.concatenate([piece.matched for piece in pieces])
    given: list[Any] = [np.concatenate([piece.payloads[p] for piece in pieces]) for p in bits]
    if shuffle:
        matched, *given = _shuffled(s, [matched, *given], [1, *bits.values()])
    by_party = dict(zip(bits, given, strict=True))
    columns = [_columns.unpack(by_party.get(p), matched, one) for p, one in enumerate(layouts)]
    return {"matched": matched, "values": columns}


def _check_table(width: int, sizes: list[int]) -> None:
    """Before any matching. The table has a row for each key of the smallest set, or more."""
    if min(sizes) * width > MAX_ARRAY_BITS:
        raise InputError(
            f"{min(sizes):,} rows of {width:,} bits are over the limit of {MAX_ARRAY_BITS:,} bits "
            "in a joined table; join fewer or narrower columns at a time"
        )


def _shuffled(s: Session, fields: list[Any], widths: list[int]) -> list[Any]:
    """Unsigned arrays of these widths, all in one new order, which no party knows."""
    starts, words = [0, *accumulate(widths)], -(-sum(widths) // 64)
    wide = f"uint{64 * words if s.protocol == 'auto' else sum(widths)}"
    rows = reduce(operator.xor, (x.astype(wide) << starts[i] for i, x in enumerate(fields)))
    if s.protocol == "auto":
        rows = _shuffled_on_shares(s, rows[:, None].view("uint64").copy()).view(wide)[:, 0]
    else:
        rows = shuffling.shuffle(rows)
    return [
        (rows >> start).astype(f"uint{width}").astype(field.dtype)
        for field, start, width in zip(fields, starts, widths, strict=False)
    ]


def _shuffled_on_shares(s: Session, words: Any) -> Any:
    """As `hushgate.shuffle`, but a switch adds and subtracts. On arithmetic shares, that takes two
    transfers for a word, in place of 64 ANDs."""
    count = len(words)
    network = shuffling.layers(count)
    ends = np.cumsum([0, *(len(firsts) for firsts, _ in network)])
    for party in range(s.parties):
        own = shuffling.route(shuffling.random_order(count)) if party == s.party else None
        switches = s.input(own, party, "bool", ends[-1])
        for (firsts, stride), (start, end) in zip(network, pairwise(ends), strict=True):
            pairs = np.stack([firsts, firsts + stride])
            lower, upper = words[pairs]
            change = np.where(switches[start:end, None], upper - lower, 0)
            words[pairs] = np.stack([lower + change, upper - change])
    return words
