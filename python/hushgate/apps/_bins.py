"""Set intersection by the core's own protocols, whose cost grows only as the sets do.

`slots` is the second half of circuit PSI (Pinkas, Schneider, Tkachenko and Yanai, 2019), which is
semi-honest. The first half puts each of the leader's keys in a bin of its own. For each bin, the
leader and each peer get tags, which are equal if the peer has that key, and else independent.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate._array.storage import annotate
from hushgate._session import Session
from hushgate.apps import _sets
from hushgate.apps._sets import Bytes, OwnSet, Slots, arranged, as_strings, input_bytes, is_fewer

# A bin costs about so many times more if its payload comes from a peer of the leader.
_COST_OF_A_PAYLOAD = 6


def slots(s: Session, own: OwnSet, payloads: Bytes, bits: dict[int, int]) -> Iterator[Slots]:
    """A slot for each bin. `bits` has the width of each giver's payloads."""
    sizes = own.sizes(s)

    def cost(leader: int) -> int:
        return sizes[leader] * (_COST_OF_A_PAYLOAD if bits.keys() - {leader} else 1)

    return _compare(s, own, sizes, min(range(s.parties), key=cost), payloads, bits)[1]


def release(
    s: Session, own: OwnSet, recipients: list[int], fewer_than: int | None
) -> NDArray[np.bool_] | None:
    """Tells each recipient which of its keys all have, unless there are too many."""
    sizes, digests = own.sizes(s), own.keys.digests
    if fewer_than is None:
        flags = annotate(s._engine).intersect(digests.tobytes(), sizes, recipients)
        return None if flags is None else np.frombuffer(flags, np.uint8).astype(bool)
    # Only the leader knows what a bin holds. So it is a recipient, and passes the keys on.
    leader = min(recipients, key=sizes.__getitem__)
    places, pieces = _compare(s, own, sizes, leader, np.empty((0, 0), np.uint8), {})
    matched: Any = np.concatenate([piece.matched for piece in pieces])
    is_open = is_fewer(matched.sum(), fewer_than)
    bins = s.reveal(matched & is_open, leader)
    common = digests[:0] if bins is None else digests[places[bins & (places < len(digests))]]
    if len(recipients) > 1:
        common = _pass_on(s, common, min(fewer_than - 1, *sizes), leader, recipients)
    if not s.reveal(is_open, recipients):
        return None
    return np.isin(as_strings(digests), as_strings(common))


def _compare(
    s: Session, own: OwnSet, sizes: list[int], leader: int, payloads: Bytes, bits: dict[int, int]
) -> tuple[NDArray[np.uint32], Iterator[Slots]]:
    """At the leader, which of its keys is in each bin; and the bins."""
    peers = [party for party in range(s.parties) if party != leader]
    lengths = [0 if party == leader else -(-bits.get(party, 0) // 8) for party in range(s.parties)]
    bins, tag_bits, placed, entries = annotate(s._engine).match_in_bins(
        leader,
        own.keys.digests.tobytes(),
        sizes,
        payloads.tobytes() if lengths[s.party] else b"",
        lengths,
    )
    places, tag_bytes = np.frombuffer(placed or b"", "<u4"), -(-tag_bits // 8)
    shares = {
        peer: np.frombuffer(entry, np.uint8).reshape(bins, -1)
        for peer, entry in zip(peers if s.party == leader else [s.party], entries, strict=True)
    }

    def piece(span: slice, count: int) -> Slots:
        # Deviation: independent tags cancel only by chance, so one test serves for all the peers.
        tags = np.bitwise_xor.reduce([share[span, :tag_bytes] for share in shares.values()])
        first, *others = (input_bytes(s, tags, p, tag_bits, count) for p in range(s.parties))
        for other in others[1:]:
            first = first ^ other
        given = {}
        for giver, width in bits.items():
            if giver == leader:
                rows = arranged(payloads, places[span])
                given[giver] = input_bytes(s, rows, leader, width, count)
            else:
                share = shares[giver][span, tag_bytes:] if giver in shares else None
                halves = [input_bytes(s, share, party, width, count) for party in (leader, giver)]
                given[giver] = halves[0] ^ halves[1]
        return Slots(first == others[0], given)

    step = _sets.PIECE
    return places, (piece(slice(i, i + step), min(step, bins - i)) for i in range(0, bins, step))


def _pass_on(s: Session, digests: Bytes, most: int, sender: int, recipients: list[int]) -> Bytes:
    """Shows the sender's `digests` to the recipients, but not their order, nor others their number.

    The padding is zeros, which are no key's digest.
    """
    order = np.full(max(most, 1), len(digests))
    order[: len(digests)] = np.argsort(as_strings(digests))
    words, heard = arranged(digests, order).view(np.uint64), []
    for piece in np.split(words, range(_sets.PIECE, len(words), _sets.PIECE)):
        heard.append(s.reveal(s.input(piece, sender, "uint64", piece.shape), recipients))
    return np.concatenate(heard).view(np.uint8) if s.party in recipients else digests
