"""The limits that the manual states: inside them it works, and outside it is refused at once."""

import operator
import resource
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import hushgate
from hushgate import InputError, apps
from support import run

SIDE = 1 << 15
#: Far less than what any of the refused calls would take.
SPARE_BYTES = 1 << 30


@pytest.fixture(autouse=True)
def capped_memory():
    if sys.platform != "linux":
        pytest.skip("it reads the size of the process from /proc")
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (size + SPARE_BYTES, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def zeros(*shape, dtype="uint8"):
    """They take no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def both(s, dtype, shape=(), value=3):
    return [s.input(np.full(shape, value), party, dtype, shape) for party in (0, 1)]


TOO_LARGE = {
    "sum": lambda x, y: x[:, None] + y,
    "outer": np.outer,
    "float": lambda x, y: x.astype("float32")[:, None] / y,
    "where": lambda x, y: np.where(x[:, None] > 1, x, y),
    "product": lambda x, y: x[:, None] @ y[None],
    "tile": lambda x, y: np.tile(x, (SIDE // 2, 2)),
    "repeat": lambda x, y: np.repeat(x, SIDE**2),
    "repeats": lambda x, y: x.reshape(2, -1).repeat([1, 2 * SIDE], axis=0),
    "pad": lambda x, y: np.pad(x, 1 << 28),
    "pad an axis": lambda x, y: np.pad(x[None], [(0, SIDE), (0, 0)], "edge"),
    "copy": lambda x, y: np.broadcast_to(x, (SIDE, SIDE)).copy(),
    "total": lambda x, y: np.broadcast_to(x, (SIDE, SIDE, 2, SIDE)).sum(),
    "zeros": lambda x, y: np.zeros_like(x, shape=(SIDE, SIDE, 2)),
    "diagonal": lambda x, y: np.diag(x),
    "joined": lambda x, y: np.concatenate([np.broadcast_to(x, (SIDE // 2, SIDE))] * 2),
    "widened": lambda x, y: x.astype("uint65536") << 65_000,
    "bincount": lambda x, y: np.bincount(x, minlength=1 << 31),
    "histogram": lambda x, y: np.histogram(x, 1 << 31, (0, 9)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_result_over_the_limit_of_one_array_is_refused_before_it_is_laid_out(name):
    def program(s):
        x, y = both(s, "uint8", SIDE)
        with pytest.raises(InputError, match=r"over the limit of .* in one array"):
            TOO_LARGE[name](x, y)
        return s.reveal(x[0] + y[0])

    assert run(program, protocol="auto") == [6, 6]


def names(count):
    """Each counts for ten bytes."""
    return [f"{number:06}" for number in range(count)]


def joined(s, dtype, **options):
    table = apps.join(s, [1], [5] if s.party else None, types=[None, dtype], **options)
    return s.reveal(table["values"][1].sum())


def total(s, amount):
    return apps.psi(s, [1], sum=True if s.party else [amount])["sum"]


REFUSED = {
    "1 to 65,536 bits": lambda s: s.input(1, 0, "uint65537"),
    "at most 32 lengths": lambda s: both(s, "uint8", (1,) * 33),
    "536,870,912 values of 64 bits": lambda s: s.input(zeros(1 << 29, dtype="int64"), 0),
    "134,217,729 values of 8 bits": lambda s: s.input(zeros((1 << 27) + 1), 0),
    "1,073,741,824 elements": lambda s: s.constant(zeros(1 << 31)),
    "1073741824 bits": lambda s: s.random((1 << 27) + 1, "uint8"),
    "below 10.20": lambda s: apps.auction(s, 10**20),
    "at most 18 decimals": lambda s: apps.auction(s, Decimal("1e-19")),
    "18 decimals": lambda s: apps.auction(s, Decimal("1e-999999999")),
    "4 more for each name": lambda s: apps.vote(s, "000000", names(6000)),
    "67,108,864 distinct keys": lambda s: apps.psi(s, [1], pad_to=(1 << 26) + 1),
    "1,048,576 keys": lambda s: apps.psi(s, [1], pad_to=(1 << 20) + 1, method="sort"),
    "2 GiB": lambda s: apps.psi(s, [1], pad_to=45_000_000, count=True),
    "38 digits": lambda s: total(s, 10**38),
    "65,535 bits of values": lambda s: joined(s, "uint65536"),
    "bits in a joined table": lambda s: joined(s, "uint4096", pad_to=1 << 18),
    "k is .* to 10,000": lambda s: apps.knn(s, [1], [2], k=10_001),
    "4,194,304 bits": lambda s: apps.knn(s, zeros(65_537), zeros(1, 65_537), k=1, bits=64),
    "1 to 5,000 assets": lambda s: apps.portfolio(s, zeros(50_000, 50_000), [1]),
    "1 to 500 other": lambda s: apps.ridge(s, dict.fromkeys(names(502), (1,)), "000000"),
    "beyond 1e.140": lambda s: apps.ridge(s, {"x": [1.1e140], "y": [1]}, "y"),
    "1 to 1,000,000 items": lambda s: apps.recommend(s, [], range(10**10)),
    "370,370 items": lambda s: apps.recommend(s, [], [1], pad_to=185_186),
}


@pytest.mark.parametrize("words", REFUSED)
def test_outside_a_limit_the_error_names_it(words):
    with pytest.raises(InputError, match=words):
        run(REFUSED[words], protocol="auto")


ALLOWED = {
    "widest": (lambda s: s.reveal(operator.add(*both(s, "uint65536"))), 6),
    "deepest": (lambda s: s.reveal(np.sort(operator.mul(*both(s, "int8", (1,) * 32))).sum()), 9),
    "highest bid": (lambda s: apps.auction(s, 10**20 - 1)["price"], 10**20 - 1),
    "finest bid": (lambda s: apps.auction(s, Decimal("1e-18"))["price"], 1e-18),
    "names": (lambda s: apps.vote(s, "005989", names(5990))["winner"], "005989"),
    "longest sum": (lambda s: total(s, 10**38 - 1), 10**38 - 1),
    "finest sum": (lambda s: total(s, Decimal("1e-38")), Decimal("1e-38")),
    "neighbours": (lambda s: apps.knn(s, [4], [9, 5], k=10_000), {"indices": [1, 0]}),
}


@pytest.mark.parametrize("name", ALLOWED)
def test_just_inside_a_limit_the_result_is_right(name):
    program, expected = ALLOWED[name]
    assert run(program, protocol="auto")[1] == expected


@pytest.mark.parametrize("count", [1, 33, 10**5])
def test_too_many_or_too_few_parties_start_no_process(count):
    with pytest.raises(InputError, match="2 to 32 parties"):
        hushgate.run_local(lambda s: None, [{}] * count)


def test_sets_that_the_memory_cannot_hold_are_an_error():
    with pytest.raises(InputError, match="out of memory: sets of this size take 8192 MiB"):
        run(lambda s: apps.psi(s, [1], pad_to=1 << 26))
