"""`-i NAME=VALUE` and its files, and TinyGarble's values. NumPy and `csv` check what is read."""

import csv
import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from changes import changed_table

from hushgate import InputError
from hushgate._cli.tinygarble.values import read_value
from hushgate._values.parsing import parse_value

TARGETS = ["x.csv", "x.csv:pay", "x.csv:2", "x.txt", "x.json", "x.npy", "x.hex", ""]
TABLES = [
    'Pay, 2024\n\nname,pay\n"Ann, B",52000\nBo,-6.5e3\nCy,0x1f\n',
    "sep=;\r\nage;pay\r\n31;1.234,5\r\n45;2,25\r\n\r\nTotal;1.236,75\r\n",
    "1\t2\n3\t4\n5\t18446744073709551616\n7\t8\n",
    "true\nFALSE\n",
]
mutate = changed_table


def seeds():
    for kind in range(4):
        yield from (bytes([kind, 0]) + table.encode() for table in TABLES)
    yield b"\0\0" + TABLES[1].encode("utf-16")
    for kind in (3, 4, 7):
        yield bytes([kind, 0]) + b'[[1, 2.5], ["0x1f", -3]]'
    yield b'\4\0{"a": {"b": [true, false]}, "c": ["x", "y"], "d": null}'
    for array in (np.eye(2, dtype=">i2").T, np.array(["a", "bc"]), np.array(True)):
        np.save(file := io.BytesIO(), array)
        yield b"\5\0" + file.getvalue()
    yield b"\6\0" + b"0xAB_cd\n12:34\n"


def check(data):
    if len(data) < 2:
        return
    target, content = TARGETS[data[0] % len(TARGETS)], data[2:]
    name = target.partition(":")[0]
    with suppress(InputError):
        if not name:
            parse_value(content.decode(errors="surrogateescape").lstrip("@"))
            return
        Path(name).write_bytes(content)
        if name == "x.hex":
            read_value("@x.hex", "the input", tries_file=False)
            return
        value = parse_value(f"@{target}")
        if name == "x.npy":
            assert value.shape == np.load(name).shape
            assert value.dtype.kind == "U" or value.tobytes() == _native(np.load(name)).tobytes()
        elif target == "x.csv" and value.dtype.kind in "if" and value.size:
            _survives_writing(value)


def _native(array):
    return array.astype(array.dtype.newbyteorder("="))


def _survives_writing(array):
    rows = array.reshape(len(array), -1).tolist()
    with open("y.csv", "w", newline="") as file:
        csv.writer(file).writerows([["sep=", ""], [f"c{i}" for i in range(len(rows[0]))], *rows])
    assert np.array_equal(parse_value("@y.csv"), array)
