"""Parcels, a server's menu, its file of clients, and other short texts."""

import struct
from contextlib import suppress
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path

import numpy as np
from changes import changed_json

import hushgate
from hushgate._cli.tinygarble import second
from hushgate.cluster._ports import Ports
from hushgate.nn._architecture import Preprocessing
from hushgate.serve._embassy import parcels
from hushgate.serve._menu import Menu
from hushgate.serve._settings import parse_quota, read_clients

second._adder().save("adder", format="scd")


def _parcel(data):
    """The JSON, then a zero byte, then the arrays."""
    text, _, blobs = data.partition(b"\0")
    value = parcels.unpack(parcels.MAGIC + struct.pack("<I", len(text)) + text + blobs)
    packed = parcels.pack(value)
    parcels.unpack(packed)


def _menu(data):
    packed = Menu.from_bytes(data).to_bytes()
    assert Menu.from_bytes(packed).to_bytes() == packed


def _clients(data):
    Path("clients").write_bytes(data)
    assert all(len(bytes.fromhex(client)) == 32 for client in read_clients("clients"))


def _chain(data):
    # It names files, which stay in the scratch folder.
    Path("chain").write_bytes(data.replace(b"/", b""))
    second._read_chain("chain", 1, 0)


READERS = [
    _parcel,
    _menu,
    parcels.unpack,
    _clients,
    _chain,
    lambda data: parse_quota(data.decode(errors="surrogateescape")),
    lambda data: Ports.parse(data.decode(errors="surrogateescape"), None),
]


def check(data):
    with suppress(hushgate.Error):
        READERS[data[0] % len(READERS) if data else 0](data[1:])


def mutate(data, random):
    text, zero, rest = data[1:].partition(b"\0")
    changed = changed_json(text, random)
    return changed and data[:1] + changed + zero + rest


def seeds():
    arrays = [np.eye(2, dtype="u1"), np.float32(1), np.array([1 << 70], object)]
    parcel = parcels.pack({"a": (1, 2.5, True, None, b"x", Decimal("1.5")), 2: arrays})
    (length,), rest = struct.unpack_from("<I", parcel, 16), parcel[20:]
    model = {"input_shape": [3, 2], "preprocessing": asdict(Preprocessing()), "classes": 2}
    keys = {"figures": ["sum"], "normalize": ["trim"], "trim_alleles": False, "build": ["", "", 0]}
    services = {
        "a": {"kind": "netlist", "ports": ["x"], "cycles": 1},
        "b": {"kind": "model", "logits": True, "may_be_regression": False, **model},
        "c": {"kind": "set", **keys},
    }
    texts = [
        rest[:length] + b"\0" + rest[length:],
        Menu("yao", True, False, 1000, 60, "10/day", services).to_bytes(),
        parcel,
        b'# who\r\n"' + b"aB" * 32 + b'",Ann\n',
        b"adder 1f 0 1 2 3\nadder 0 0 1 1 0\nterminate",
        b"1000 / day",
        b"[::1]:7000-7010",
    ]
    return (bytes([number]) + text for number, text in enumerate(texts))
