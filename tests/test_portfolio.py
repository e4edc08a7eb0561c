from fractions import Fraction

import numpy as np
import pytest

from hushgate import InputError, apps
from hushgate._cli.portfolio import read_covariance, read_weights
from hushgate.apps._choices import agree, exchange
from support import attempt, run


def risk(covariance, weights, assets=None, protocol="plain"):
    inputs = [{"covariance": covariance, "assets": assets}, {"weights": weights}, {}]
    results = run(lambda s: apps.portfolio(s, **inputs[s.party]), protocol=protocol)
    found = results.pop(1)
    assert results == [None] * len(results)
    return found["risk"]


def exactly(covariance, weights):
    covariance, weights = (np.vectorize(Fraction, [object])(x) for x in (covariance, weights))
    return float(weights @ covariance @ weights)


def drawn(size, exponents, seed=0):
    random = np.random.default_rng(seed)
    scales = 10.0 ** random.uniform(*exponents, size)
    returns = random.normal(size=(size + 2, size)) * scales
    return returns.T @ returns, random.normal(size=size) / scales


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize("exponents", [(0, 0), (-9, 12), (-150, 150)])
def test_any_scale(size, exponents):
    covariance, weights = drawn(size, exponents, size)
    for held in (weights, weights * 1e-30, np.arange(1.0, size + 1)):
        assert risk(covariance, held) == pytest.approx(exactly(covariance, held), 1e-13, 0)


@pytest.mark.parametrize("protocol", ["auto", "yao", "malicious", "gmw", "bmr-3", "drawn-3"])
def test_protocols_give_the_bits_of_plain(protocol):
    covariance, weights = drawn(2, (-9, 12))
    assert risk(covariance, weights, protocol=protocol) == risk(covariance, weights)


@pytest.mark.parametrize(
    ("covariance", "weights", "expected"),
    [
        ([[4, 1], [1, 9]], [3, -2], 60.0),
        ([[1, 1], [1, 1]], [1e9, -1e9], 0.0),
        ([[1, 1], [1, 1]], [2**20 + 1, -(2**20)], 1.0),
        ([[0, 0], [0, 0.25]], [1e300, 2], 1.0),
        ([[1e300, 0], [0, 0.25]], [0, 2], 1.0),
        ([[0, 0], [0, 0]], [1, -2], 0.0),
        ([[4, 1], [1, 9]], [0, 0], 0.0),
        ([[0, 7], [-2, -1]], [2, 3], 21.0),
        ([[2.0**1000]], [2.0**-1020], 2.0**-1040),
        ([[1e300]], [1e300], np.inf),
    ],
)
def test_edges(covariance, weights, expected):
    assert repr(risk(covariance, weights)) == repr(expected)


def test_the_largest_digits_do_not_overflow():
    covariance, weights = np.full((64, 64), 0.98), np.full(64, -1 + 2**-53)
    assert risk(covariance, weights, protocol="auto") == pytest.approx(0.98 * 64**2, 1e-14)


def test_traffic_shows_neither_holdings_nor_scales():
    def cost(covariance, weights):
        def program(s):
            apps.portfolio(s, covariance, weights, list("abc"))
            return s.stats.and_gates, s.stats.bytes_sent, s.stats.rounds

        return run(program, network="fast")

    assert cost(*drawn(3, (-9, 12))) == cost(np.eye(3), {"b": 1})


def test_weights_by_name():
    assert risk(np.diag([1, 10, 100]), {"c": 2, "a": 3}, ["a", "b", "c"]) == 409
    assert risk(np.diag([1, 10]), {}, ["a", "b"]) == 0


@pytest.mark.parametrize(
    ("covariance", "weights", "assets", "words"),
    [
        (np.eye(2), [1, 2, 3], None, "3 weights, but party 0 has 2"),
        (np.eye(2), {"a": 1}, None, "does not name"),
        (np.ones((2, 3)), [1, 2], None, "must be square"),
        (np.eye(2), [1, np.inf], None, "index .1."),
        (np.eye(2), [1, 2], ["a", "a"], "different names"),
        (np.eye(2), None, None, "party 1 gives"),
        (None, [1], None, "party 0 gives"),
    ],
)
def test_bad_input(covariance, weights, assets, words):
    with pytest.raises(InputError, match=words):
        risk(covariance, weights, assets)


def test_an_unknown_asset_is_not_told_to_the_peer():
    def view(weights):
        def program(s):
            return apps.portfolio(s, [[1]], weights, ["a"]), s.stats.bytes_received, s.stats.rounds

        return run(program, protocol="yao", network="fast")

    with pytest.warns(RuntimeWarning, match="weight 2 is of an asset .* lacks; it has 'a'"):
        theirs, ours = view({"a": 1, "x": 2})
    assert np.isnan(ours[0]["risk"])
    assert theirs == view({"a": 1})[0]


def test_an_unknown_asset_fails_only_the_investors_command(cli):
    cli.write("c.csv", "A,B\n4,1\n1,9\n")
    cli.write("w.csv", "A,1\nX,2\n")
    institution, investor = cli.pair(
        ["portfolio", "-i", "covariance=@c.csv"],
        ["portfolio", "-i", "weights=@w.csv"],
    )
    assert institution.code == 0, institution.err
    investor.fails(2, "weight 2", "'A', 'B'")


@pytest.mark.parametrize("listing", [[10**9, []], [-1, []], [2, ["a"]], [1, [5]], "x"])
def test_a_peers_listing_is_checked(listing):
    def peer(s):
        agree(s, "portfolio")
        exchange(s, listing, lambda fact: True)

    _, error = attempt(peer, lambda s: apps.portfolio(s, weights=[1]))
    assert "not valid" in str(error)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("4,1.5\n1.5,9\n", None),
        ("A,B\n4,1.5\n1.5,9\n", ["A", "B"]),
        ("A,4,1.5\nB,1.5,9\n", ["A", "B"]),
        (",A,B\nA,4,1.5\nB,1.5,9\n", ["A", "B"]),
        ("asset;b;a\nA;1,5;4\nB;9;1,5\n", ["A", "B"]),
    ],
)
def test_reading_a_covariance(source, text, names):
    matrix, assets = read_covariance(f"@{source(text, 'a.csv')}")
    assert (matrix.tolist(), assets) == ([[4, 1.5], [1.5, 9]], names)


@pytest.mark.parametrize(
    "text",
    [
        "A,0.5\nB,2\n",
        "asset,weight\nB,2\nA,0.5\n",
        "B,A\n2,0.5\n",
        "2,B\n0.5,A\n",
        ",0\nA,0.5\nB,2\n",
    ],
)
def test_reading_named_weights(source, text):
    assert read_weights(f"@{source(text, 'a.csv')}") == {"A": 0.5, "B": 2}


def test_reading_other_forms(source):
    for text in ["0.5\n2\n", "weight\n0.5\n2\n", "0.5,2\n"]:
        assert read_weights(f"@{source(text, 'a.csv')}").tolist() == [0.5, 2]
    assert (read_weights("3").tolist(), read_covariance("2")[0].tolist()) == ([3], [[2]])
    with pytest.raises(InputError, match=r"line 3.*named twice"):
        read_weights("@" + str(source("A,1\nB,5\nA,2\n", "a.csv")))
    with pytest.raises(InputError, match="every asset once"):
        read_covariance("@" + str(source(",A,B\nA,4,1\nC,1,9\n", "a.csv")))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("asset,A,B,note\nA,4,1,old\nB,1,9,new\n", r"column 4 \('note'\)"),
        ("asset,A,B\nA,4,1\nB,1,9\nTotal,5,10\n", "line 4.*totals"),
        ("asset,A,B\nA,4,1\n", "every asset once"),
    ],
)
def test_a_covariance_that_is_not_square_is_refused_for_its_cause(source, text, words):
    with pytest.raises(InputError, match=words):
        read_covariance(f"@{source(text, 'a.csv')}")
