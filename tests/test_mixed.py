"""`auto`: any plan gives NumPy's result, and the chosen one is what users would expect."""

import linecache
import operator

import numpy as np
import pytest

from support import assert_same, run

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
SIDE = 4
BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.matmul) * 2,
    *(operator.lt, operator.le, operator.eq, operator.ne, operator.xor, np.minimum, np.maximum),
    lambda x, y: np.where(x < y, x, y[0]),
    lambda x, y: (x > 0) * y,
    lambda x, y: np.concatenate([x[:1], y[1:]]),
    lambda x, y: np.concatenate([x[:, :3], y[:, :1]], axis=1),
    lambda x, y: np.where(np.eye(SIDE, dtype=bool), x, y),
    lambda x, y: written(x, (slice(None), 2), y[1]),
    lambda x, y: x + y[2, 1],
]
UNARY = [
    *(operator.neg, operator.invert, abs, np.transpose, np.square, np.sort),
    lambda x: x >> 1,
    lambda x: x >> 7,
    lambda x: x << 3,
    lambda x: x * 3 - 1,
    lambda x: np.maximum(x, 0),
    lambda x: x @ np.arange(SIDE * SIDE, dtype="i1").reshape(SIDE, SIDE),
    lambda x: x + x.sum(0),
    lambda x: x - x.max(1),
    lambda x: np.broadcast_to(x[:, :3].min(1), x.shape),
    lambda x: np.cumsum(x, 1),
    lambda x: written(x, (1, 1), 1),
    *(operator.methodcaller("astype", dtype) for dtype in DTYPES),
]


def written(x, place, values):
    x = x.copy()
    x[place] = values.astype(x.dtype) if hasattr(values, "astype") else values
    return x


def edges(rng, dtype):
    if dtype == "?":
        return rng.integers(0, 2, (SIDE, SIDE)).astype(bool)
    info = np.iinfo(dtype)
    choices = [info.min, info.min + 1, 0, 1, info.max // 2, info.max // 2 + 1, info.max]
    uniform = rng.integers(info.min, info.max, (SIDE, SIDE), dtype, True)
    return np.where(
        rng.random(uniform.shape) < 0.6, rng.choice(np.array(choices, dtype), 1), uniform
    )


def random_program(seed):
    """Inputs, each step's function and operands, and every array's value in NumPy."""
    rng = np.random.default_rng(seed)
    arrays = [edges(rng, str(dtype)) for dtype in rng.choice(DTYPES, 4)]
    steps = []
    while len(steps) < 40:
        functions = [UNARY, BINARY][count := rng.integers(2)]
        function = functions[rng.integers(len(functions))]
        operands = [max(len(arrays) - n, n % 4) for n in rng.integers(1, 9, count + 1)]
        try:
            result = function(*(arrays[operand] for operand in operands))
        except (TypeError, OverflowError):
            continue
        if result.dtype.kind != "f":
            arrays.append(result)
            steps.append((function, operands))
    return steps, arrays


@pytest.mark.parametrize("protocol", ["drawn"] * 5 + ["drawn-3"] * 2 + ["auto", "slow"])
def test_random_programs_on_values_at_the_edges(protocol, request):
    programs = [random_program([*request.node.name.encode(), case]) for case in range(6)]

    def program(s):
        for steps, expected in programs:
            arrays = [s.input(x, place % s.parties) for place, x in enumerate(expected[:4])]
            for number, (function, operands) in enumerate(steps):
                arrays.append(function(*(arrays[operand] for operand in operands)))
                # A new plan must make do with the forms and rings that the last one left.
                if number % 13 == 12:
                    assert_same(s.reveal(arrays[-1]), expected[len(arrays) - 1])
            assert_same(s.reveal(arrays), expected)

    run(program, protocol=protocol)


def plan(program, **options):
    """Party 0's costs, and where each line of `program` that ends in a comment has run."""

    def planned(s):
        program(s)
        lines = [(linecache.getline(*at), ways) for *at, ways in s._engine.plan_by_line()]
        return s.stats, {text.split("# ")[1].strip(): ways for text, ways in lines if "# " in text}

    first, *others = run(planned, protocol="auto", **options)
    assert all(other[1] == first[1] for other in others)
    return first


def test_what_one_party_can_compute_stays_there():
    x = np.random.default_rng(0).normal(size=(2, 500))

    def program(s):
        both = np.concatenate([s.input(x[0], 0), s.input(x[1], 1)])
        large = np.sqrt(both * both + 1) > 1.5  # floats
        count = large.sum()  # count
        assert s.reveal(count) == (np.sqrt(x * x + 1) > 1.5).sum()

    stats, ways = plan(program)
    assert ways == {"floats": ["local"], "count": ["local", "shares"]}
    assert (stats.and_gates, stats.bytes_sent < 1000) == (0, True)


def test_a_barrier_keeps_a_check_from_the_peer_that_it_checks():
    def program(s):
        vote = s.input(3, 1, "uint8", ())
        trusted = vote <= 1  # trusted
        checked = s.barrier(vote) <= 1  # checked
        assert s.reveal([trusted, checked]) == [False, False]

    stats, ways = plan(program)
    assert ways["trusted"] == ["local"]
    assert "local" not in ways["checked"]
    assert stats.and_gates > 0


def test_only_what_reaches_a_circuit_is_brought_in():
    def program(length, s):
        x, y = (s.input(np.arange(length) + 5, party, "uint32", length) for party in (0, 1))
        assert s.reveal(x[7] // y[1]) == 2
        return s.stats.bytes_received + s.stats.bytes_sent

    few, many = (run(lambda s, n=n: program(n, s), protocol="auto")[0] for n in (10, 100_000))
    # Only the announced lengths differ.
    assert many - few < 20


def test_an_empty_result_converts_nothing():
    def program(s):
        x = sum(s.input(np.arange(1000), party, "int32", 1000) for party in (0, 1))
        return s.reveal([x[:0] + x[:0], x[:0] // 3, x[:0].sum()]), s.stats.and_gates

    (nothing, _, total), gates = run(program, protocol="auto")[0]
    assert (nothing.shape, total, gates) == ((0,), 0, 0)


@pytest.mark.parametrize(("network", "quotient"), [("fast", "garbled"), ("slow", "GMW")])
def test_each_step_goes_where_it_is_cheapest(network, quotient):
    rng = np.random.default_rng(1)
    weights, x = rng.integers(-128, 128, (2000, 300), "i1"), rng.integers(0, 256, 300, "u1")

    def program(s):
        layer = s.input(weights, 0).astype("i4") @ s.input(x, 1)  # product
        active = np.maximum(layer, 0)
        power = layer * layer[::-1]  # pairs
        ratios = active // (layer | 1)  # quotient
        plain = weights.astype("i4") @ x
        expected = [np.maximum(plain, 0) // (plain | 1), plain * plain[::-1]]
        assert_same(s.reveal([ratios, power]), expected)

    assert plan(program, network=network)[1] == {
        "product": ["RLWE product", "shares"],
        "pairs": ["OT product", "shares"],
        "quotient": [quotient],
    }


def test_a_slow_link_counts_on_ferret_only_once_the_work_repays_its_start():
    x = np.arange(3000, dtype="u1") % 99

    def program(s, times=1):
        a, b = s.input(x, 0), s.input(x, 1)
        for _ in range(times):
            assert s.reveal((a * b).sum()) == (x * x).sum()  # products

    (fast, _), (slow, ways) = (plan(program, network=network) for network in ("fast", "slow"))
    assert ways["products"] == ["OT product", "shares"]
    assert slow.bytes_sent + slow.bytes_received <= fast.bytes_sent + fast.bytes_received
    assert "GMW" in plan(lambda s: program(s, times=20), network="slow")[1]["products"]


@pytest.mark.parametrize("parties", [2, 3])
def test_deep_narrow_logic_on_a_distant_link_takes_few_rounds(parties):
    def program(s):
        x, y = s.input(1000, 0, "uint16", ()), s.input(7, 1, "uint16", ())
        for _ in range(30):
            x = np.where(x > y, x - y, x * y)  # loop
        assert s.reveal(x) == 1000 - 30 * 7

    stats, ways = plan(program, parties=parties, _assumed_link="1gbit,50ms")
    assert (ways["loop"], stats.rounds < 15) == (["garbled"], True)


def test_a_loop_of_small_writes_keeps_its_values_in_every_domain():
    def program(s):
        x, y = s.input(np.arange(50), 0, "int32"), s.input(np.arange(50), 1, "int32")
        for i in range(1, 50):
            x[i] = x[i - 1] + (y[i] if i > 20 else 2) if i < 40 else x[i - 1] ^ y[i]
        return s.reveal(x)

    expected = run(program, protocol="plain")[0]
    for protocol in ("auto", "drawn", "drawn-3"):
        assert_same(run(program, protocol=protocol)[0], expected)
