"""Set intersection in shards. Equal keys fall into one shard, so the shards' results add up."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate.apps import _matching, _sums
from hushgate.apps._choices import exchange
from hushgate.apps._keys import Keys
from hushgate.apps._sets import Bytes, OwnSet, is_fewer, whole_number
from hushgate.cluster import _partition, _shares
from hushgate.cluster._cluster import check_session, opened, positive
from hushgate.cluster._job import Job, check_count, is_count
from hushgate.cluster._keyset import AMOUNT, ENTRY, KEY, MAX_KEYS, NO_ENTRY, KeySet, batches_of
from hushgate.cluster._spill import Folder, Log, Parts, to_disk

# Keys a shard. Matches that stay secret go through a circuit, which takes more memory.
_FOR_ROWS, _FOR_FIGURES, _LARGEST_SHARD = 1 << 20, 1 << 18, 1 << 25


def psi(
    s: Session,
    keys: Any,
    *,
    count: bool = False,
    sum: Any = None,
    at_least: int | None = None,
    reveal_to: int | Iterable[int] | None = None,
    pad_to: int | None = None,
    normalize: str | Iterable[str] = (),
    peer_limit: int | None = None,
    shard_size: int | None = None,
    spill: Folder = None,
    cluster: Any = None,
) -> dict[str, Any] | None:
    """As `apps.psi`, for sets that need not fit any machine's memory.

    `keys` and `sum` may be any iterables, and are read once, into temporary files in the folder
    `spill`. The `rows` of the result are mapped from such a file. `count`, `sum` and `at_least` are
    revealed for the whole set alone. The larger set has about `shard_size` keys in each shard.
    `cluster` is as for `map`.
    """
    check_session(s)
    sums = sum is not None and sum is not False
    if sums and s.party != 0 and sum is not True:
        raise InputError("only party 0 brings numbers to add; the others pass `sum=True`")
    question = Question(bool(count), sums, at_least, reveal_to, pad_to, peer_limit, shard_size)
    batches = batches_of(keys, normalize, sum if sums and s.party == 0 else None)
    with KeySet(batches, question.pad_to, spill) as own:
        answer = intersect(s, own, question, cluster)
        if not isinstance(answer, Matches):
            return answer
        return {"count": answer.count(), "rows": answer.rows()}


@dataclass
class Question:
    """The options of `psi`, checked."""

    count: bool
    sum: bool
    at_least: int | None
    reveal_to: int | Iterable[int] | None
    pad_to: int | None
    peer_limit: int | None
    shard_size: int | None
    #: Whether the matches stay secret.
    has_figures: bool = field(init=False)

    def __post_init__(self) -> None:
        for name in ("at_least", "pad_to", "peer_limit"):
            setattr(self, name, whole_number(name, getattr(self, name)))
        self.has_figures = self.count or self.sum or self.at_least is not None
        if self.shard_size is not None:
            self.shard_size = positive("shard_size", self.shard_size)
        if (self.shard_size or 0) > _LARGEST_SHARD:
            raise InputError(f"`shard_size` is at most {_LARGEST_SHARD:,}")
        if (self.pad_to or 0) > MAX_KEYS:
            raise InputError(f"a set may have at most {MAX_KEYS:,} keys, padding included")


@dataclass(frozen=True, repr=False)
class Matches:
    """A recipient's bit for each record. Work on them takes a time that the peer must not see."""

    own: KeySet
    parts: Parts
    flags: Log
    #: The shard of each array in `flags`.
    order: list[int]

    def count(self) -> int:
        """Of distinct common keys."""
        return sum(int(np.bitwise_count(flags).sum()) for flags in self.flags)

    def by_batch(self) -> Iterator[NDArray[np.bool_]]:
        """For each batch that was read, which of its rows match."""
        return self.own.matches(self._entries())

    def rows(self) -> NDArray[np.int64]:
        """The ascending indices of the rows that match."""

        def pieces() -> Iterator[NDArray[np.intp]]:
            start = 0
            for is_match in self.by_batch():
                yield np.flatnonzero(is_match) + start
                start += len(is_match)

        return to_disk(pieces(), np.int64, self.own.folder)

    def _entries(self) -> Iterator[NDArray[np.uint32]]:
        for shard, flags in zip(self.order, self.flags, strict=True):
            entries = self.parts.read(shard, shard + 1)[:, ENTRY]
            yield entries[
                np.unpackbits(flags, count=len(entries)).view(bool) & (entries != NO_ENTRY)
            ]


def intersect(
    s: Session,
    own: KeySet,
    question: Question,
    cluster: Any,
    on_sizes: Callable[[list[int]], None] | None = None,
) -> Matches | dict[str, Any] | None:
    """The matches or the figures, as asked, or `None` at a party that is not told."""
    if not (recipients := sorted(set(s._recipients(question.reveal_to)))):
        raise InputError("`reveal_to` names no party")
    choices = {name: getattr(question, name) for name in ("count", "sum", "at_least", "shard_size")}
    OwnSet.of(own.form, (), None, "auto", None).agree(
        s, "cluster psi", **choices, reveal_to=recipients
    )
    sizes = _sizes(s, own.size, question.peer_limit)
    if on_sizes is not None:
        on_sizes(sizes)
    shard_size = question.shard_size or (_FOR_FIGURES if question.has_figures else _FOR_ROWS)
    shards = check_count(-(-max(sizes) // shard_size), "raise `shard_size`")
    # Another machine's logarithms may round the other way.
    limit = _partition.capacity(sizes[1 - s.party], shards) + 1

    with opened(cluster) as workers:
        # Both sets are fixed before the key is drawn, so neither can be made to overflow.
        job = Job(s, workers)
        try:
            parts = _partition.deal(own, shards, job.key("shards"))
        except InputError:
            s._engine.abort("failed")
            raise
        load = partial(_load, parts)
        if question.has_figures:
            counts = question.count or question.at_least is not None
            results = job.run(shards, partial(_add_up, limit, counts, question.sum), load)
            shares = [share for _, share in results]
            return _reveal_figures(s, _shares.total(s, shares), question, own.places, recipients)
        matches = Matches(own, parts, own.new_log(), [])
        for shard, flags in job.run(shards, partial(_release, limit, recipients), load):
            if flags is not None:
                matches.flags.append(flags)
                matches.order.append(shard)
    return matches if s.party in recipients else None


def _sizes(s: Session, size: int, peer_limit: int | None) -> list[int]:
    sizes = exchange(s, size, lambda size: is_count(size, MAX_KEYS) and size > 0)
    if peer_limit is not None and (theirs := sizes[1 - s.party]) > peer_limit:
        s._engine.abort("failed")
        raise MismatchError(
            f"party {1 - s.party} declares {theirs:,} keys, over the limit of {peer_limit:,}"
        )
    return sizes


def _load(parts: Parts, shard: int) -> tuple[Bytes, Bytes]:
    """A shard's digests and amounts. A worker cannot tell its padding from its keys."""
    records = parts.read(shard, shard + 1)
    digests, amounts = np.ascontiguousarray(records[:, KEY]), records[:, AMOUNT].astype("<u4")
    return digests.view(np.uint8), amounts.view(np.uint8)


def _shard_set(digests: Bytes, limit: int) -> OwnSet:
    keys = Keys(digests, np.empty(0, np.int32), (), {})
    return OwnSet.of(keys, (), None, "auto", None).watching(limit)


def _release(
    limit: int, recipients: list[int], s: Session, shard: tuple[Bytes, Bytes]
) -> Bytes | None:
    is_common = _matching.release(s, _shard_set(shard[0], limit), recipients, None)
    return None if is_common is None else np.packbits(is_common)


def _add_up(limit: int, counts: bool, sums: bool, s: Session, shard: tuple[Bytes, Bytes]) -> Any:
    figures: dict[str, Any] = {}
    givers = {0: _sums.BITS} if sums else {}
    for matched, payloads in _matching.slots(s, _shard_set(shard[0], limit), shard[1], givers):
        if counts:
            figures["count"] = figures.get("count", 0) + matched.sum()
        if sums:
            figures["sum"] = figures.get("sum", 0) + _sums.add_up(matched, payloads[0])
    return _shares.split(s, figures, for_sum=True)


def _reveal_figures(
    s: Session, totals: dict[str, Any], question: Question, places: int, recipients: list[int]
) -> dict[str, Any] | None:
    figures = {"count": totals["count"]} if question.count else {}
    if question.sum:
        figures["sum"] = _sums.to_public_scale(s, totals["sum"], places)
    if question.at_least is not None:
        figures["at_least"] = ~is_fewer(totals["count"], question.at_least)
    if (told := s.reveal(figures, recipients)) is None:
        return None
    kinds: dict[str, Any] = {"count": int, "sum": _sums.from_public_scale, "at_least": bool}
    return {name: kinds[name](value) for name, value in told.items()}
