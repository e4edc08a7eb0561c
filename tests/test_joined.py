"""Sorts, ranks and reductions of data that is joined from several parties."""

import itertools

import numpy as np
import pytest

import hushgate
from hushgate._array import runs
from support import and_gates, assert_same, check, compute, run


def sorted_bits(length):
    return (np.arange(length) >= np.arange(length + 1)[:, None]).astype(np.uint8)


@pytest.mark.parametrize("lengths", [(1, 1), (1, 6), (6, 1), (2, 3), (4, 4), (5, 9), (11, 7)])
def test_selection_finds_every_rank(lengths):
    """It is no network of comparators, so beside all runs of bits it gets drawn ones, with ties."""
    rng = np.random.default_rng(0)
    bits = map(np.array, zip(*itertools.product(*map(sorted_bits, lengths)), strict=True))
    most = rng.choice([3, 10, 256], (300, 1))
    drawn = [np.sort(255 - rng.integers(0, most, (300, n), np.uint8)) for n in lengths]
    first, second = map(np.vstack, zip(bits, drawn, strict=True))
    count = sum(lengths)
    spans = [range(k, k + n) for n in (1, 2, 3) for k in range(count + 1 - n)]
    got = compute(lambda a, b: [runs.select(a, b, span) for span in spans], first, second)
    assert_same(got, [np.sort(np.hstack([first, second]))[:, span] for span in spans])


def test_selection_takes_two_ands_a_bit_for_each_element_of_one_run():
    def middle(a, b):
        return runs.select(a, b, range(999, 1001))

    assert and_gates(middle, "uint32", "uint32", shape=1000) == 65_216


@pytest.mark.parametrize(
    ("function", "share"),
    [
        (np.sort, 1 / 2),
        (np.median, 1 / 3),
        (lambda x: hushgate.top_k(x, 3), 1 / 50),
        (np.max, 1 / 50),
    ],
)
def test_parties_work_at_home_unless_a_barrier_stops_them(function, share):
    def program(s):
        x = np.hstack([s.input(np.arange(300), party, "uint16") for party in range(2)])
        s.reveal(function(x))
        at_home = s.stats.and_gates
        s.reveal(function(s.barrier(x)))
        return at_home, s.stats.and_gates - at_home

    at_home, jointly = run(program, protocol="auto")[0]
    assert at_home < share * jointly


FUNCTIONS = {
    "sort": lambda x: [np.sort(x), np.sort(x, 0), np.sort(x, None)],
    "argsort": lambda x: [np.argsort(x, stable=True), np.argsort(x.T, 0, stable=True)],
    "partition": lambda x: (
        np.take_along_axis(x, np.argpartition(x, 3), 1)[:, 3] == np.sort(x)[:, 3]
    ),
    "median": lambda x: [np.median(x), np.median(x, 1), np.median(x[:, 1:], 1), np.median(x, 0)],
    "quantile": lambda x: [
        np.quantile(x, q, 1, method=method)
        for q in (0, 1, [0.1, 0.9], np.linspace(0, 1, 30))
        for method in ("lower", "higher")
    ],
    "top_k": lambda x: [hushgate.top_k(x, k) for k in (0, 1, 5, x.shape[1])],
    "reductions": lambda x: [x.max(1), x.min(), (x > 0).all(1), (x > 0).sum(1), np.isnan(x).any()],
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("dtype", "lengths"), [("int8", (40, 23)), ("float16", (3, 30)), ("uint8", (9, 1, 20))]
)
def test_against_numpy(name, dtype, lengths):
    rng = np.random.default_rng(1)
    parts = [(rng.integers(-9, 9, (3, n)) * 14).astype(dtype) for n in lengths]
    if dtype == "float16":
        parts[0][0, 1], parts[1][0, :3], parts[1][1, :2] = np.nan, -np.nan, [np.inf, -np.inf]
    order = rng.permutation(sum(lengths) + 1)

    def function(*parts):
        joined = np.hstack([*parts, np.full((3, 1), 5, dtype)])
        return FUNCTIONS[name](joined[:, order])

    assert check(function, *parts, protocol="auto", parties=len(lengths))


def test_rows_whose_parts_differ():
    def function(a, b):
        swapped = np.stack([np.hstack([a, b[:3]]), np.hstack([a[:3], b])])
        uneven = np.stack([np.hstack([a, b[:3]]), np.hstack([a[:5], b[:4]])])
        return [
            [np.sort(x), np.median(x, 1), x.prod(1)] for x in (swapped, uneven, np.stack([a, b]))
        ]

    assert check(
        function, *np.random.default_rng(2).integers(-99, 99, (2, 6), np.int8), protocol="auto"
    )


def test_partition_checks_its_rank_and_works_in_place():
    def in_place(x):
        x.partition(2)
        return x[2], np.partition(x, [0, -1])[[0, -1]]

    assert check(in_place, [5, 1, 4, 2, 3])
    assert not check(lambda x: np.partition(x, 2), [1, 2])


def test_a_barrier_copies_values_and_views():
    def program(s):
        x = s.input([[1.5, -2], [3, 4]], 0, "fixed8.2")
        return s.reveal(s.barrier({"view": x.T[0], "pair": (x[0, 1] < 0, 7)}))

    got = run(program)[1]
    assert_same([got["view"], got["pair"]], [np.array([1.5, 3]), (np.True_, 7)])
