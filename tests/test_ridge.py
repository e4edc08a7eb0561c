from fractions import Fraction

import numpy as np
import pytest

from hushgate import InputError, MismatchError, PeerError, apps
from hushgate._cli.ridge import read_columns
from hushgate.apps._choices import agree, exchange
from support import attempt, run


def fit(tables, alpha=1.0, protocol="plain", target="y"):
    def program(s):
        return apps.ridge(s, tables[s.party], target, alpha)

    first, *others = run(program, protocol=protocol, parties=len(tables))
    assert all(other == first for other in others)
    return [*first["coefficients"].values(), first["intercept"]]


def split(table, *ends):
    """The later parties have their columns the other way round."""
    spans = zip([0, *ends], [*ends, None], strict=True)
    orders = [list(table), *[list(table)[::-1]] * len(ends)]
    return [{x: table[x][a:b] for x in order} for (a, b), order in zip(spans, orders, strict=True)]


def exactly(table, alpha):
    """In rational numbers, with the intercept as one more unknown. The target is last."""
    rows = zip(*(np.asarray(column).tolist() for column in table.values()), strict=True)
    z = np.array([[*map(Fraction, row[:-1]), 1, Fraction(row[-1])] for row in rows], object)
    system = z[:, :-1].T @ z
    for k in range(len(system) - 1):
        system[k, k] += Fraction(alpha)
    for k in range(len(system)):
        row = system[k] / Fraction(system[k, k])
        system -= np.outer(system[:, k], row)
        system[k] = row
    return system[:, -1].astype(float)


def drawn(scales, rows=30, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(len(scales), rows)) + random.normal(size=rows)
    y = random.normal(size=len(scales)) @ x + random.normal(3, 1, rows)
    return {**{f"x{i}": x[i] * scale for i, scale in enumerate(scales)}, "y": y}


@pytest.mark.parametrize("alpha", [0, 1e-20, 1, 1e6])
@pytest.mark.parametrize("scales", [[1], [1e-9, 1e12, 1], [1e100, 1e-100, -3, 1e5]])
def test_any_scale(scales, alpha):
    table = drawn(scales, seed=len(scales))
    np.testing.assert_allclose(fit(split(table, 11), alpha), exactly(table, alpha), rtol=1e-10)


@pytest.mark.parametrize("protocol", ["auto", "yao", "malicious", "gmw-3", "bmr-3", "auto-3"])
def test_protocols_give_the_bits_of_plain(protocol):
    tables = split(drawn([1e6]), *[9, 20][: 1 + protocol.endswith("3")])
    assert fit(tables, protocol=protocol) == fit(tables)


@pytest.mark.parametrize("ends", [(0,), (30,), (1,), (0, 0, 14, 29)])
def test_offsets_and_parties_with_few_rows(ends):
    table = drawn([1, 1000, 1e-3])
    table["x0"] += 1.7e9
    # Nanoseconds, in which floats would lose two digits of the three.
    table["x1"] = table["x1"].astype(np.int64) + 1_700_000_000_123_456_789
    table["y"] -= 1e12
    np.testing.assert_allclose(fit(split(table, *ends), 0), exactly(table, 0), rtol=1e-9)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_constant_column_gets_zero(alpha):
    table = drawn([1, 5])
    got = fit(split({"a": np.full(30, 0.1), "z": np.zeros(30), **table}, 7, 7), alpha)
    assert str(got[:2]) == "[0.0, 0.0]"
    np.testing.assert_allclose(got[2:], exactly(table, alpha), rtol=1e-12)


def test_a_column_that_is_constant_at_each_party_counts():
    table = {"site": np.repeat([0.1, 0.7], 15), **drawn([1])}
    np.testing.assert_allclose(fit(split(table, 15), 0), exactly(table, 0), rtol=1e-12)


def test_dependent_columns():
    table = drawn([1, 1e3])
    more = {"z": 0.3 * table["x0"] - table["x1"] / 700, **table}
    np.testing.assert_allclose(fit(split(more, 9), 0), [0, *exactly(table, 0)], rtol=1e-10)
    np.testing.assert_allclose(fit(split(more, 9), 0.01), exactly(more, 0.01), rtol=1e-8)


def test_no_row_and_one_row():
    assert fit([{"x": [], "y": []}] * 2, 0) == [0, 0]
    assert fit([{"x": [], "y": []}, {"x": [True], "y": [2.5]}], 0) == [0, 2.5]


def test_wine(shared):
    table, target = read_columns(str(shared / "tables/winequality-red.csv"), "Quality", ())
    *x, y = (column - column.mean() for column in table.values())
    stacked = np.vstack([np.transpose(x), np.eye(11)]), np.append(y, np.zeros(11))
    got = fit(split(table, 800), protocol="auto", target=target)
    np.testing.assert_allclose(got[:-1], np.linalg.lstsq(*stacked)[0], rtol=1e-9)


def test_traffic_shows_neither_rows_nor_scales():
    def cost(tables):
        def program(s):
            apps.ridge(s, tables[s.party], "y")
            return s.stats.and_gates, s.stats.bytes_sent, s.stats.rounds

        return run(program, network="fast")

    few = cost(split(drawn([0, 1e-9], rows=2), 0))
    assert few == cost(split(drawn([1e12, 1], rows=999), 500))
    assert few[0][0] < 220_000


def test_names_match_without_case_unless_it_tells_them_apart():
    table = drawn([1, 2, 3])
    ours = dict(zip(["T", "t", "Größe", "y"], table.values(), strict=True))
    tables = split(ours, 10)
    tables[1]["GRÖSSE"] = tables[1].pop("Größe")
    first, second = run(lambda s: apps.ridge(s, tables[s.party], "y"), protocol="plain")
    assert second["coefficients"]["GRÖSSE"] == first["coefficients"]["Größe"]
    np.testing.assert_allclose(list(first["coefficients"].values()), exactly(table, 1)[:-1])


@pytest.mark.parametrize(
    ("names", "target", "alpha", "words"),
    [
        ("xy", "y", 2, "alpha: party 0 has 1.0, and party 1 has 2.0"),
        ("xy", "x", 1, "differ in target"),
        ("wy", "y", 1, "only party 0 has 'x'; only party 1 has 'w'"),
    ],
)
def test_both_say_how_they_differ(names, target, alpha, words):
    for error in attempt(
        lambda s: apps.ridge(s, {"x": [1], "y": [2]}, "y"),
        lambda s: apps.ridge(s, {name: [1] for name in names}, target, alpha),
    ):
        assert isinstance(error, MismatchError)
        assert words in str(error)


@pytest.mark.parametrize(
    ("table", "alpha", "words"),
    [
        ({"x": [1], "z": [2]}, 1, "the columns are 'x', 'z'"),
        ({"y": [1]}, 1, "other columns"),
        ({"x": [1, np.nan], "y": [1, 2]}, 1, "'x' has a value that is missing.* index .1."),
        ({"x": [1e200], "y": [1]}, 1, "beyond 1e.140"),
        ({"x": ["1"], "y": [1]}, 1, "vector of numbers"),
        ({"x": [1, 2], "y": [1]}, 1, "differ in length"),
        ({"x": [1], "y": [1]}, -1, "alpha"),
        ({"x": [1], "y": [1]}, np.nan, "alpha"),
        ([[1, 2]], 1, "a dict or a data frame"),
    ],
)
def test_bad_input(table, alpha, words):
    with pytest.raises(InputError, match=words):
        apps.ridge(None, table, "y", alpha)


def test_a_peers_columns_are_checked():
    def peer(s):
        agree(s, "ridge", target="y", alpha=1.0)
        exchange(s, [["x"], 5], lambda fact: True)

    error, _ = attempt(lambda s: apps.ridge(s, {"x": [1], "y": [2]}, "y"), peer)
    assert isinstance(error, PeerError)


def test_reading(source):
    text = (
        "Rents\n\n;Town;Time;Y\n0;Ulm;1700000000123456789;1,5\n\n1;Hof;1700000000123456790;2,25\n"
    )
    path = str(source(text, "a.csv"))
    columns, target = read_columns(path, "y", ["1", "town"])
    assert target == "Y"
    assert {name: column.tolist() for name, column in columns.items()} == {
        "Time": [1700000000123456789, 1700000000123456790],
        "Y": [1.5, 2.25],
    }
    for target, ignore, words in [
        ("y", ["town"], "no name.*--ignore 1"),
        ("y", ["1"], "line 4, column 2 .'Town'.*--ignore"),
        ("rent", [], "The columns are .*'Town'"),
        ("y", ["y"], "cannot be ignored"),
    ]:
        with pytest.raises(InputError, match=words):
            read_columns(path, target, ignore)


def test_rows_with_a_missing_value_are_left_out_on_request(source, on_threads):
    source("note,x,y\n,1,3\na,NA,9\nb,2,5\nc,7,\nd,4,9\n", "a.csv")
    source("note,x,y\ne,#N/A,0\nf,10,21\n", "b.csv")
    call = ["ridge", "a.csv", "b.csv", "--local", "--target=y", "--ignore=note", "--alpha=0"]
    with pytest.raises(InputError, match=r"(?s)line 3, .*--skip-missing"):
        on_threads(*call)
    done = on_threads(*call, "--skip-missing", "--protocol=plain")
    assert done.stdout == 'coefficients: {"x": 2.0}\nintercept: 1.0\n'
    assert "2 of 5 row(s)" in done.stderr
    with pytest.raises(InputError, match="every row"):
        read_columns(str(source("x,z,y\n1,,2\n3,,5\n", "a.csv")), "y", (), skip_missing=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n1,2\n3,4\nn/a,5\n", "line 4, column 1"),
        ("x,y\n1,2\n3,\n", "line 3, column 2.*empty"),
        ("x,x,y\n1,2,3\n", "name of an earlier one"),
        ("x,y\n1,2\n3,4\n5,7\n9,13\n", "line 5: the row is the sum"),
    ],
)
def test_bad_files(source, text, words):
    with pytest.raises(InputError, match=words):
        read_columns(str(source(text, "a.csv")), "y", ())
