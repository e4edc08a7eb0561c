"""A function on each shard, and a reduction that shows no shard's result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate.apps._choices import agree_and_tell
from hushgate.cluster import _shares
from hushgate.cluster._cluster import check_session, opened
from hushgate.cluster._job import MAX_SHARDS, Job, check_count, is_count


def map(
    s: Session,
    function: Callable[[Session, Any], Any],
    shards: Sequence[Any] | None,
    reduce: Callable[[Any], Any] | None = None,
    *,
    cluster: Any = None,
) -> Any:
    """Runs `function(session, shard)` on a pair of workers for each shard, and adds the results.

    `shards` has this party's part of each, in any form that pickles. A party with no data passes
    `None`. `function` returns a secret array, or a tuple, list or dict of them, and may run more
    than once for a shard. The sum comes back in that form, still secret, for `s.reveal`.

    With `reduce`, the result is `reduce(results)`, whose arrays have a first axis for the shards.
    `cluster` is a `Cluster`, or a scheduler for one; by default a local one starts.
    """
    check_session(s)
    if not callable(function) or not (reduce is None or callable(reduce)):
        raise InputError("`function` and `reduce` are functions")
    if isinstance(shards, str | bytes | dict) or not (
        shards is None or (hasattr(shards, "__len__") and hasattr(shards, "__getitem__"))
    ):
        raise InputError("`shards` is a list with this party's part of each shard, or None")
    count = _count(s, shards, reduce is None)
    each = partial(_run_shard, function, reduce is None)
    with opened(cluster) as workers:
        load = (lambda _: None) if shards is None else shards.__getitem__
        results = dict(Job(s, workers).run(count, each, load, by_value=function))
    ordered = [results[number] for number in range(count)]
    return _shares.total(s, ordered) if reduce is None else reduce(_shares.stacked(s, ordered))


def _count(s: Session, shards: Sequence[Any] | None, adds: bool) -> int:
    def is_valid(facts: dict[str, Any]) -> bool:
        return facts.get("shards") is None or is_count(facts["shards"], MAX_SHARDS)

    own = None if shards is None else check_count(len(shards), "join some")
    choices = {"the reduction": "a sum" if adds else "a function"}
    everyone = agree_and_tell(s, "cluster map", choices, {"shards": own}, is_valid)
    counts = [facts["shards"] for facts in everyone if facts.get("shards") is not None]
    if len(set(counts)) > 1:
        s._engine.abort("peer")
        raise MismatchError(f"party 0 has {counts[0]:,} shard(s), and party 1 has {counts[1]:,}")
    if not any(counts):
        raise InputError("there is no shard; one party at least must give some")
    return int(counts[0])


def _run_shard(
    function: Callable[[Session, Any], Any], for_sum: bool, s: Session, shard: Any
) -> Any:
    return _shares.split(s, function(s, shard), for_sum)
