"""Order statistics of rows whose parts their owners can sort in the clear."""

import math
from typing import Any

import numpy as np

from hushgate._array import steps
from hushgate._array.clear import Array
from hushgate._array.secret import SecretArray


def merged(runs: list[SecretArray], count: int = 1) -> list[SecretArray]:
    """Merges the two shortest of the ascending `runs`, until only `count` are left."""
    while len(runs) > count:
        first, second, *rest = sorted(runs, key=lambda run: run.shape[-1])
        runs = [steps.merge(first, second), *rest]
    return runs


def greatest(runs: list[SecretArray], k: int) -> SecretArray:
    """The `k` greatest elements of ascending `runs`, ascending too. They have at least `k`."""
    while True:
        runs = [run[..., max(run.shape[-1] - k, 0) :] for run in runs]
        if len(runs) == 1:
            return runs[0]
        runs = merged(runs, len(runs) - 1)


def ranked(runs: list[SecretArray], ranks: Array) -> Any:
    """The elements of these ascending, distinct `ranks` among the ascending `runs`."""
    runs = merged(runs, 2)
    lengths = [run.shape[-1] for run in runs]
    if len(runs) == 1 or _merge_cost(*lengths) <= _selection_cost(*lengths, ranks=ranks):
        return merged(runs)[0][..., ranks]
    picked: list[Any] = [select(runs[0], runs[1], span) for span in _spans(ranks)]
    return np.concatenate(picked, -1)


def ranked_cost(lengths: list[int], ranks: Array) -> float:
    """About the ANDs that `ranked` takes for each bit of an element's width."""
    cost = 0.0
    while len(lengths) > 2:
        first, second, *rest = sorted(lengths)
        cost, lengths = cost + _merge_cost(first, second), [first + second, *rest]
    if len(lengths) == 1:
        return cost
    return cost + min(_merge_cost(*lengths), _selection_cost(*lengths, ranks=ranks))


def select(first: Any, second: Any, ranks: range) -> SecretArray:
    """The elements of consecutive `ranks` among two ascending runs, with no merge of the runs.

    The elements below those ranks are some `i` from the first run and the others from the second.
    The right `i` is the least for which the first run's next element is not less than the last that
    is taken from the second. A binary search finds it, and each comparison keeps the half of both
    runs that the remaining candidates can reach: two ANDs a bit for each candidate in all.
    """
    fewest, most = _splits(first.shape[-1], second.shape[-1], ranks.start)
    candidates, spare = most - fewest + 1, len(ranks) - 1
    # Candidate `t` has its next elements from `a[t]` and from `b[candidates - 1 - t]` on.
    a = _window(first, fewest, candidates + spare, second)
    b = _window(second, ranks.start - most, candidates + spare, first)
    while half := candidates // 2:
        is_beyond = a[..., half - 1, None] < b[..., candidates - 1 - half, None]
        a = np.where(is_beyond, a[..., half:], a[..., :-half])
        b = np.where(is_beyond, b[..., :-half], b[..., half:])
        candidates -= half
    # The lower half of a rising and a falling run (Batcher 1968).
    return steps.sort(np.minimum(a, b[..., ::-1]))


def _splits(first: int, second: int, rank: int) -> tuple[int, int]:
    """The fewest and the most of the `rank` least elements that can come from the first run."""
    return max(rank - second, 0), min(rank, first)


def _window(run: Any, start: int, length: int, other: SecretArray) -> Any:
    """Past its end, a run goes on with a value that no element of either run exceeds."""
    part, ceiling = run[..., start : start + length], max(run._bounds[1], other._bounds[1])
    if not (missing := length - part.shape[-1]):
        return part
    filling = np.full((*run.shape[:-1], missing), ceiling, object)
    return np.concatenate([part, steps.constant(run._engine, filling, run._type)], -1)


def _spans(ranks: Array) -> list[range]:
    groups = np.split(ranks, np.flatnonzero(np.diff(ranks) > 1) + 1)
    return [range(group[0], group[-1] + 1) for group in groups]


def _merge_cost(*lengths: int) -> float:
    """Two ANDs a bit for each of Batcher's comparators."""
    return sum(lengths) * (math.log2(min(lengths)) + 1)


def _selection_cost(*lengths: int, ranks: Array) -> float:
    cost = 0.0
    for span in _spans(ranks):
        fewest, most = _splits(lengths[0], lengths[1], span.start)
        levels, last = (most - fewest).bit_length(), math.log2(len(span)) ** 2 / 2 + 2
        cost += 2 * (most - fewest) + levels * 2 * len(span) + last * len(span)
    return cost
