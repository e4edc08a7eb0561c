"""`shuffle`: the network reaches every order, and each party alone makes it uniform."""

import itertools
import threading
from collections import Counter

import numpy as np
import pytest

import hushgate
from hushgate._array import shuffling
from support import QUICK_PROTOCOLS, compute, run


def through_the_network(order):
    items, switches = np.arange(len(order)), iter(shuffling.route(np.array(order, int)))
    for firsts, stride in shuffling.layers(len(order)):
        for first in firsts:
            if next(switches):
                items[[first, first + stride]] = items[[first + stride, first]]
    assert next(switches, None) is None
    return items.tolist()


@pytest.mark.parametrize("count", range(8))
def test_every_order_is_routed(count):
    for order in itertools.permutations(range(count)):
        assert through_the_network(order) == list(order)


@pytest.mark.parametrize("count", [8, 9, 31, 100, 257, 1024])
def test_long_orders_are_routed_with_waksmans_number_of_switches(count):
    for order in (np.random.default_rng(count).permutation(count), np.roll(np.arange(count), 1)):
        assert through_the_network(order) == order.tolist()
    assert len(shuffling.route(order)) == sum((i - 1).bit_length() for i in range(1, count + 1))


@pytest.mark.parametrize("protocol", QUICK_PROTOCOLS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "fixed20.4"])
@pytest.mark.parametrize("count", [0, 1, 90])
def test_rows_stay_whole(count, dtype, protocol):
    x = np.random.default_rng(0).integers(-99, 99, (count, 3))
    before, after = compute(
        lambda x: (x, hushgate.shuffle(x)),
        x > 0 if dtype == "bool" else x,
        dtypes=[dtype],
        protocol=protocol,
    )
    assert sorted(after.tolist()) == sorted(before.tolist())
    assert (after.tolist() != before.tolist()) == (count > 1)


@pytest.mark.parametrize("lazy", [0, 1])
def test_one_party_that_does_not_shuffle_still_gets_a_uniform_order(lazy, monkeypatch):
    lazy_threads, honest = set(), shuffling.random_order
    monkeypatch.setattr(
        shuffling,
        "random_order",
        lambda n: np.arange(n) if threading.get_ident() in lazy_threads else honest(n),
    )

    def program(s):
        if s.party == lazy:
            lazy_threads.add(threading.get_ident())
        return s.reveal([hushgate.shuffle(s.constant([0, 1, 2])) for _ in range(600)])

    counts = Counter(map(tuple, run(program, protocol="yao")[0]))
    # Over six standard deviations from 100, which chance gives less than once in 10^8 runs.
    assert len(counts) == 6
    assert all(40 < count < 165 for count in counts.values())
