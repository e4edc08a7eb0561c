"""The values that `-i NAME=VALUE` gives to a program."""

import io
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from hushgate import InputError
from hushgate._values import cells, tables
from hushgate._values.parsing import parse_value, split_column

WINE = Path(__file__).parents[2] / "shared" / "data" / "tables" / "winequality-red.csv"
ODD = 2**53 + 1  # The first integer that float64 cannot hold.


@pytest.fixture
def file(tmp_path, monkeypatch):
    """Writes a file, and returns the VALUE that names it."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="t.csv", column=None):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return f"@{name}" if column is None else f"@{name}:{column}"

    return write


def check(value, expected):
    actual = parse_value(value)
    if isinstance(expected, list):
        expected = np.array(expected)
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        actual, expected = actual.tolist(), expected.tolist()
    assert actual == expected


def refusal(value):
    with pytest.raises(InputError) as caught:
        parse_value(value)
    message = str(caught.value)
    assert len(message.splitlines()) <= 2
    assert "777" not in message
    assert "hidden" not in message
    return message


def npy(array, **options):
    buffer = io.BytesIO()
    np.save(buffer, array, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("-12", -12),
        ("+007", 7),
        ("0xFf", 255),
        ("-0x1e5", -0x1E5),
        (str(ODD), ODD),
        ("1.5", 1.5),
        ("-2e3", -2000.0),
        (".5", 0.5),
        ("true", True),
        ("False", False),
        ("alice", "alice"),
        ("nan", "nan"),
        ("1_000", "1_000"),
        ("[1, -2]", [1, -2]),
        ("[[1, 2.5], [3, 4]]", [[1, 2.5], [3, 4]]),
        ("[true, false]", [True, False]),
        ('["a", "0x1"]', ["a", "0x1"]),
        ('[1, "0xff"]', [1, 255]),
        ('["0x1", "0x2"]', [1, 2]),
        (f"[-1, {2**63 + 1}]", np.array([-1, 2**63 + 1], object)),
        ("[]", np.empty(0, np.int64)),
        ("[[], []]", np.empty((2, 0), np.int64)),
    ],
)
def test_inline(value, expected):
    check(value, expected)


def test_widest_integer(file):
    widest = 2**65536 - 1
    digits = str(Decimal(widest))
    assert parse_value(digits) == parse_value(hex(widest)) == widest
    assert parse_value(f"[-{digits}]")[0] == -widest
    assert parse_value(file(f"x\n1\n{digits}\n"))[1] == widest
    for value in (str(Decimal(widest + 1)), hex(widest + 1), "9" * 10**6):
        assert "65,536 bits" in refusal(value)
    assert "line 3" in refusal(file(f"x\n1\n{digits}0\n"))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("", "empty"),
        ("@", "name of a file"),
        ("777e999", "too large"),
        ("[777, NaN]", "NaN"),
        ("[777, hidden]", "column 7"),
        ("[[777, 2], [3]]", "item [1]: the list is ragged"),
        ("[777, [3]]", "ragged"),
        ('[[777, "hidden"]]', "item [0][1]"),
        ("[777, true]", "not a number"),
        ("[777, null]", "null"),
        (f"[0.5, {ODD}]", "rounded"),
        pytest.param("[" * 33 + "]" * 33, "nesting", id="deep"),
        pytest.param("[" * 100_000, "nesting", id="deeper"),
    ],
)
def test_inline_refused(value, cause):
    assert cause in refusal(value)


@pytest.mark.parametrize(
    "content",
    [
        "1,2.5\n3,4",
        "a,b\r\n1,2.5\r\n3,4\r\n",
        "a,b\r1,2.5\r3,4\r",
        "a\tb\n1\t2.5\n3\t4\n",
        "a;b\n1;2,5\n3;4\n",
        "1;2,5\n3;4\n",
        '"a","b"\n"1","2,5"\n"3","4"\n',
        ' "a" , "b" \n 1 , 2.5 \n3,\t4\n',
        "\ufeffa,b\n1,2.5\n3,4\n",
        "a\tb\r\n1\t2.5\r\n3\t4\r\n".encode("utf-16"),
        "\ufeff1,2.5\n3,4\n".encode("utf-16-be"),
        "\na,b,,\n\n1,2.5,,\n,,,\n3,4\n \n",
        ",a,b\n,1,2.5\n,3,4\n",
        "Pay\na,b\n1,2.5\n3,4\n",
        "2024 figures,\nBy team,\n,\na,b\n1,2.5\n3,4\n",
        "Pay, by team\na;b\n1;2,5\n3;4\n",
        "sep=;\na;b\n1;2,5\n3;4\n",
        "Mg,Na\n1,2.5\n3,4\n",
    ],
)
def test_one_table_saved_many_ways(file, content):
    check(file(content, "T.CSV"), [[1, 2.5], [3, 4]])
    check(file(content, "t.txt"), [[1, 2.5], [3, 4]])


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("5\n", None, [5]),
        ("x\n1\n2\n3\n", None, [1, 2, 3]),
        ("1,2\n", None, [[1, 2]]),
        ("a,b\n", None, np.empty(0, np.int64)),
        ("a,b\n", "b", np.empty(0, np.int64)),
        ("x\nTRUE\nfalse\n", None, [True, False]),
        ("TRUE,5\nFALSE,6\n", None, [[1, 5], [0, 6]]),
        (f"0x10\n{ODD}\n", None, [16, ODD]),
        (f"1,{2**64}\n", None, np.array([[1, 2**64]], object)),
        (f"0.5,{2**64}\n", None, [[0.5, 2.0**64]]),
        ("Pay report\n\npay\n5\n6\n", None, [5, 6]),
        ("Pay report\npay\n5\n6\n", "pay", [5, 6]),
        ("Pay\nname,pay\nann,5\n", "pay", [5]),
        ("name,pay\nann,5\nbob,6\n", "name", ["ann", "bob"]),
        ("name,pay\nann,5\nbob,\n", "1", ["ann", "bob"]),
        ("name\nann\nname\n", "name", ["ann", "name"]),
        ('name,pay\n"Lee, A.",5\n', "name", ["Lee, A."]),
        ("name,tags\nann,a;b\nbob,c;d\n", "tags", ["a;b", "c;d"]),
        ("Year:,2024\na,b,c\n1,2,3\n", None, [[1, 2, 3]]),
        ("ann,5\nbob,6\n", "2", [5, 6]),
        ("day;ip\n01.02.2024;10.0.0.1\n", "1", ["01.02.2024"]),
        ("day;ip\n01.02.2024;192.168.100.200\n", "ip", ["192.168.100.200"]),
        ("2,1\n3,4\n", "1", [2, 3]),
        ("x,1\n3,4\n", "1", [4]),
        ("name,2023,2024\nann,3,4\n", "2024", [4]),
        ("pay,Pay\n1,2\n", "Pay", [2]),
        ("id, Pay \n1,2\n", " PAY", [2]),
        ("a,b:c\n1,2\n", "b:c", [2]),
        ("sep=,\n52,100\n", None, [[52, 100]]),
        ("1.234\n2.345\n", None, [1.234, 2.345]),
        ("a;b\n1,234;0,5\n", "a", [1.234]),
        ("a;b\n1.234;0.5\n", "a", [1.234]),
        ("a;b\n1.234,5;1\n2.000;1\n", "a", [1234.5, 2000]),
        ("a;b\n1.234.567;1\n", "a", [1234567]),
        ('x\n"1,234,567"\n"2,000"\n', None, [1234567, 2000]),
        ("x\n1\u202f234\n\u22125\n", None, [1234, -5]),
    ],
)
def test_table(file, content, column, expected):
    check(file(content, column=column), expected)


@pytest.mark.parametrize(
    "first", ["N/A", "777x", "$777", "USD 777", "777%", "-", "#DIV/0!", "null", "nan", "<777"]
)
def test_bad_first_row_is_not_a_header_or_title(file, first):
    for content in ("{}\n1\n2\n", "{0},{0}\n1,2\n", "{},5\n1,2\n", "{}\nx\n1\n", "{}\na,b\n1,2\n"):
        assert "line 1" in refusal(file(content.format(first)))
    assert "line 1" in refusal(file(f"hidden,{first}\nbob,2\n", column="2"))
    assert "line 2" in refusal(file(f"x\n{first}\n1\n"))


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        ("", None, "empty"),
        ("52,777\n61,000\n", None, "line 1, column 1: the commas"),
        ("777,05\n6,5\n", None, "the commas"),
        ("pay\n52,777\n61,000\n", None, "line 2"),
        ("pay\n52,777\n61,000\n", "pay", "line 2"),
        ("pay\n52.000\n61.500\n", None, "thousands or decimals"),
        ('a,b\n1,"52,777"\n', None, "line 2, column 2 ('b'): the mark"),
        ("a;b\n1;52,777\n", None, "thousands or decimals"),
        ("a;b\n1;52.777\n", None, "thousands or decimals"),
        ("a;b\n1;0,5\n2;52.777\n", None, "line 3"),
        ("a;b\n1;0,5\n2;777.5\n", None, "line 3"),
        ("a,b\n777,\n", None, "line 2, column 2 ('b'): the cell is empty"),
        ("777,\n1,2\n", None, "line 1, column 2: the cell is empty"),
        ("a\n\n777\nhidden\n", None, "line 4, column 1"),
        ("a\nhidden\n777\n", None, "line 2, column 1"),
        ("a\n777\n1_0\n", None, "line 3"),
        ("a\n777\n7e999\n", None, "line 3"),
        ("a\n$777\n$5\n", "a", "not a plain number"),
        ('a,b\n1,"$1,777.50"\n', "b", "remove the unit"),
        ("a\n777\nNA\n", "a", "line 3, column 1 ('a'): the value is missing"),
        ("777 2\n3 4\n", None, "commas between columns"),
        ("a,b\n1,2\n777\n", "a", "line 3"),
        ("a,b\n1,2\n3,4,777\n", "a", "line 3"),
        ('a,b\n1,"hidden\n2,x\n', "a", "line 2: a quote"),
        ('a,b\n1,"x\ny"\nhidden,z\n', "a", "line 4"),
        (f"a\n0.5\n{ODD}\n", None, "line 3, column 1 ('a'): this integer would be rounded"),
        (f"a,b\n0.5,{ODD}\n", None, "line 2, column 2 ('b'): this integer would be rounded"),
        ("name,pay\nhidden,777\n", None, "@t.csv:COLUMN.\nThe columns are 1 'name', 2 'pay'"),
        ("name,pay\nhidden,777\n", "wage", "1 'name', 2 'pay'"),
        ("a,b\n1,2\n", "0", "no column"),
        ("a,b\n1,2\n", "", "no column"),
        ("pay,Pay\n1,2\n", "PAY", "several columns"),
        ("hidden,777\nbob,2\n", "pay", "1 to 2"),
        ("hidden\nbob\n", None, "COLUMN"),
        ("hidden\nbob\n", "1", "header or data"),
        ("id,2023\n1,777\n", "2", "header or data"),
        ("hidden,777\nbob,absent,x\ncy,5,6\n", "2", "line 2"),
        (",a\n0,777\n", None, "row index"),
        ("name,pay\nann,777\nbob,2\nTotal:,779\n", "pay", "line 4, column 1 ('name'): the label"),
        ("name,pay\nann,777\nbob,2\n,779\n", "pay", "line 4: the row is the sum"),
        ("pay\n777\n2\n\n779\n", None, "line 5: the row is the sum"),
        ("1,2\n3,4\n5,6\n9,12\n", None, "line 4: the row is the sum"),
        ("a\n1\nZoë\n".encode("latin-1"), None, "line 3: this is not UTF-8"),
        ("a\n1\n".encode("utf-16-le"), None, "encoding"),
        (b"PK\x03\x04hidden", None, "workbook"),
    ],
)
def test_table_refused(file, content, column, cause):
    message = refusal(file(content, column=column))
    assert message.startswith("t.csv")
    assert cause in message


def test_cells_stay_text_in_a_table(file):
    file('"key","city"\n0042,"a\nb"\n\n42,\n')
    table = tables.read_table("t.csv", ["key"])
    assert table.header == ("key", "city")
    assert table.rows == [("0042", "a\nb"), ("42", "")]
    assert table.lines == [2, 5]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0xff\r\n\r\n", 255),
        ("Lee, Ann\n", "Lee, Ann"),
        ("1\n\n2\n", [1, 2]),
        ("ann\nLee, Bob\n", ["ann", "Lee, Bob"]),
        ("[1,\n 2]\n", [1, 2]),
    ],
)
def test_text(file, content, expected):
    check(file(content, "key"), expected)


def test_json(file):
    check(file("\ufeff[[1], [2]]", "t.JSON"), [[1], [2]])
    check(file("2.5", "t.json"), 2.5)
    value = parse_value(file('{"key": "0x10", "in": {"w": [1, 2]}}', "t.json"))
    assert (value["key"], value["in"]["w"].tolist()) == (16, [1, 2])
    assert "t.json, line 2, column 1" in refusal(file("[777,\nx]", "t.json"))
    assert "twice" in refusal(file('{"hidden": 1, "hidden": 2}', "t.json"))
    assert "nesting" in refusal(file('{"a":' * 33 + "1" + "}" * 33, "t.json"))
    assert "no columns" in refusal(file("[1]", "t.json", "a"))


def test_npy(file):
    matrix = np.arange(6, dtype=np.uint16).reshape(2, 3)
    for array in (matrix, matrix.T, matrix[:0], np.array(1.5), np.array(["a", "bc"])):
        check(file(npy(array), "t.NPY"), array)
    check(file(npy(matrix.astype(">u2")), "t.npy"), matrix)


def test_npy_refused(file):
    assert "pickled" in refusal(file(npy(np.array([2**70]), allow_pickle=True), "t.npy"))
    whole = npy(np.arange(3))
    boast = io.BytesIO()
    header = {"descr": "<i8", "fortran_order": False, "shape": (2**40,)}
    np.lib.format.write_array_header_1_0(boast, header)
    for content in (b"", b"hidden", whole[:20], whole[:-1], whole * 2, boast.getvalue()):
        assert "numpy.save" in refusal(file(content, "t.npy"))


def test_paths(file):
    assert refusal("@absent.csv:pay").startswith("absent.csv: no such file")
    assert refusal("@.").startswith(".")
    file("", "C")
    assert split_column(r"C:\absent\a.csv") == (r"C:\absent\a.csv", None)
    assert split_column(r"C:\absent\a.csv:pay") == (r"C:\absent\a.csv", "pay")
    check(file("a,b\n1,2\n", "at 12:30.csv"), [[1, 2]])
    check("@at 12:30.csv:b", [2])


def test_size_limits(file, monkeypatch):
    monkeypatch.setattr(cells, "MAX_WORD_ARRAY_BYTES", 40)
    assert "line 3" in refusal(file("name\na\nhidden\n", column="name"))
    monkeypatch.setattr(tables, "MAX_TEXT_BYTES", 4)
    assert ".npy" in refusal(file("1\n2\n3\n"))


@pytest.mark.skipif(not WINE.exists(), reason="needs the shared data")
def test_wine():
    expected = np.loadtxt(WINE, delimiter=";", skiprows=1)
    check(f"@{WINE}", expected)
    check(f"@{WINE}:quality", expected[:, -1].astype(np.int64))
    check(f"@{WINE}:density", expected[:, 7])


def test_a_missing_value_as_pandas_writes_it_is_not_dropped(file):
    assert "line 3" in refusal(file('pay\n777\n""\n5\n'))
    assert "line 4" in refusal(file('pay\r\n777\r\n5\r\n""\r\n'))
    check(file('a,b\n1,2\n""\n3,4\n'), [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "words", "expected"),
    [("l200\n5\n", "as a header", [5]), ("0,1\n5,8\n", "as data", [[0, 1], [5, 8]])],
)
def test_a_doubtful_first_row_is_pointed_out(file, content, words, expected):
    with pytest.warns(UserWarning, match=f"line 1 is read {words}"):
        check(file(content), expected)
