"""Under `gmw`, steps are built for few layers, and give the same bits as elsewhere."""

import numpy as np
import pytest

import hushgate
from hushgate import library
from hushgate._array import dtypes
from hushgate._array.tracing import trace
from support import assert_same, check, compute, run

RUNNING = [np.add, np.multiply, np.minimum, np.maximum, np.bitwise_xor, np.logical_or]


def numbers(dtype, *shape):
    info = np.iinfo(dtype)
    return np.random.default_rng(1).integers(info.min, info.max, shape, dtype, endpoint=True)


def layers(function, dtype, *shapes):
    ports = {f"in{n}": (dtypes.parse(dtype), shape) for n, shape in enumerate(shapes)}
    return trace(function, ports, "depth").netlist.depth


@pytest.mark.parametrize("function", RUNNING)
@pytest.mark.parametrize("dtype", [np.int8, np.uint16])
def test_running_results_of_every_length(function, dtype):
    def running(x):
        kept = None if function is np.logical_or else dtype
        results = [function.accumulate(x[:, :n], 1, dtype=kept) for n in [*range(1, 19), 37]]
        return [*results, function.accumulate(x[:, :5])]

    # Odd factors keep a product from running down to zero.
    x = numbers(dtype, 3, 37) | (function is np.multiply)
    assert check(running, x * (x % 7 == 0) if function is np.logical_or else x, protocol="gmw")


def test_floats_keep_their_order_of_rounding():
    x = (numbers(np.int32, 21) * 2.0 ** numbers(np.int8, 21).clip(-20, 9)).astype(np.float32)
    assert check(np.cumsum, x, protocol="gmw")

    def totals(a):
        return [a.sum(), a @ a, np.exp(a[:3] / 1e9)]

    assert_same(compute(totals, x, protocol="gmw"), compute(totals, x))


@pytest.mark.parametrize(
    ("dtype", "sizes"), [(np.int32, (5, 7, 6)), (np.int8, (12, 3, 12)), (np.uint8, (40, 43, 20))]
)
def test_matrix_products_and_long_sums(dtype, sizes):
    a, b = numbers(dtype, *sizes[:2]), numbers(dtype, *sizes[1:])
    assert check(lambda a, b: [a @ b, a.sum(), a.sum(1)], a, b, protocol="gmw")


def test_chains_become_trees():
    assert layers(np.maximum.accumulate, "int8", (256,)) == (2 * 8 - 2) * 5
    assert layers(np.sum, "int32", (1024,)) == 21
    assert layers(np.matmul, "int8", (12, 32), (32, 12)) == 9


@pytest.mark.parametrize(
    ("function", "dtype", "shape"), [(np.exp, "float32", ()), (library.sha256, "uint8", (3,))]
)
def test_composites_follow_the_sessions_goal(function, dtype, shape):
    def program(s):
        result = s.reveal(function(s.input(np.full(shape, 3), 0, dtype)))
        return result, s.stats.rounds

    (small, _), (shallow, rounds) = (run(program, protocol=name)[0] for name in ("yao", "gmw"))
    assert_same(shallow, small)
    smallest = hushgate.Circuit.from_function(lambda x: function(x), x=(dtype, shape))
    assert rounds < 0.6 * smallest.depth
