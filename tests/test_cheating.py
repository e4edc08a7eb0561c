"""Under `malicious`, what the layers above the protocol leave to a peer that cheats."""

import json
import threading
import warnings

import numpy as np
import pytest

import hushgate
from hushgate import MismatchError, PeerError
from hushgate._array import shuffling
from hushgate._array.storage import annotate
from hushgate._circuit import Circuit
from hushgate._cli import eval as evaluation
from support import attempt, relay, run

SWALLOWS = """
import hushgate

def main(s):
    x = s.input([3] * 400, 0, "uint8", 400) * s.input([5] * 400, 1, "uint8", 400)
    for _ in range(2):
        try:
            print(s.reveal(x.sum()))
        except hushgate.CheatingError:
            pass
    return "done"
"""


@pytest.mark.parametrize("cheater", [0, 1])
def test_a_failed_check_exits_4_and_reveals_nothing_even_if_the_program_catches_it(cli, cheater):
    sent = [0, 0]

    def corrupt(sender, data):
        sent[sender] += len(data)
        if sender == cheater and sent[sender] > 300_000 and len(data) > 999:
            return data[:4] + bytes(byte ^ 0x55 for byte in data[4:])
        return data

    command = [
        "run",
        cli.write("p.py", SWALLOWS),
        "--protocol=malicious",
        "--network=fast",
        "--insecure",
    ]
    listener = cli.start(*command, "--listen", "127.0.0.1:0")
    with relay(listener.invite(), corrupt) as address:
        parties = [listener, cli.start(*command, "--connect", address)]
        for party in parties:
            party.finish()
    parties[1 - cheater].fails(4, f"party {cheater} departed from the protocol")
    assert "6000" not in parties[cheater].out


@pytest.mark.parametrize("cheater", [0, 1])
def test_random_values_are_uniform_whatever_one_side_gives(cheater):
    def honest(s):
        return s.reveal(s.random(2000, "bool"))

    def rigged(s):
        # The steps of `random`, with ones for this party's share.
        engine, bit = annotate(s._engine, (2000,), "bool"), (1, False)
        shares = [engine.input(owner, bit, 2000, b"\1" * 2000) for owner in (0, 1)]
        secret = engine.apply("xor", shares, bit)
        annotate(engine, [((2000,), "bool")]).reveal([secret], [0, 1])

    programs = [rigged, honest] if cheater == 0 else [honest, rigged]
    assert 850 < attempt(*programs, protocol="malicious")[1 - cheater].sum() < 1150


@pytest.mark.parametrize("cheater", [0, 1])
def test_no_setting_of_a_peers_switches_loses_a_row_or_fixes_the_order(cheater, monkeypatch):
    own, route = threading.local(), shuffling.route
    monkeypatch.setattr(shuffling, "route", lambda order: route(order) | own.cheats)

    def program(s):
        own.cheats = s.party == cheater
        rows = s.input(np.arange(21), 0, "uint5")
        return s.reveal([hushgate.shuffle(rows) for _ in range(2)])

    first, second = attempt(program, protocol="malicious")[1 - cheater]
    assert sorted(first) == sorted(second) == list(range(21))
    assert list(first) != list(second)


@pytest.mark.parametrize("announced", [["uint16", [2]], ["uint8", [3]]])
def test_a_peer_cannot_widen_a_declared_input(announced):
    def widening(s):
        annotate(s._engine).announce(1, json.dumps(announced).encode(), listen=False)
        name, shape = announced
        bits, count = int(name[4:]), shape[0]
        engine = annotate(s._engine, (2,), "uint8")
        secret = engine.input(1, (bits, False), count, b"\xff" * (count * bits // 8))
        engine.reveal([secret], [0, 1])

    error, _ = attempt(
        lambda s: s.reveal(s.input(None, 1, "uint8", 2)), widening, protocol="malicious"
    )
    assert isinstance(error, MismatchError)


@pytest.mark.parametrize(
    ("value", "dtype", "shape", "chosen"),
    [
        ([10, 20, 30], "uint32", None, "the shape (3,)"),
        ([10], "uint32", None, "the shape (1,)"),
        (np.int8(10), None, (), "the dtype int8"),
        (np.ones((2, 1), "uint16"), None, None, "the dtype uint16 and the shape (2, 1)"),
        (10, "uint32", None, None),
        (10, "uint32", (), None),
        ([10, 20, 30], "uint32", [None], None),
    ],
)
def test_a_shape_or_dtype_that_the_peer_chose_brings_a_warning(value, dtype, shape, chosen):
    def program(s):
        theirs = s.input(value, 1, dtype, shape)
        return s.reveal(s.input(15, 0, "uint32", ()) > theirs)

    line = program.__code__.co_firstlineno + 1
    for name in ("malicious", "yao"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert np.array_equal(run(program, protocol=name)[0], np.less(value, 15))
        said = [str(warning.message).split(" by party 1's choice")[0] for warning in caught]
        expected = f"the input at test_cheating.py, line {line}, has {chosen}"
        assert said == ([expected] if chosen and name == "malicious" else [])


@pytest.mark.parametrize(
    ("announced", "dtype", "shape"),
    [
        (["uint64", [(1 << 24) + 1]], None, None),
        (["bool", [(1 << 30) + 1]], None, None),
        (["bool", [1 << 25]], "uint64", None),
        (["uint65536", [1 << 15]], None, 1 << 15),
        (["bool", [1 << 20, 1]], "bool", (None, 1 << 20)),
    ],
)
def test_an_input_over_the_limit_blames_its_owner_and_ends_the_session(announced, dtype, shape):
    def honest(s):
        with pytest.raises(PeerError, match=r"party 1 sent a malformed message.* over the limit"):
            s.input(None, 1, dtype, shape)
        return s._engine.is_open

    def greedy(s):
        annotate(s._engine).announce(1, json.dumps(announced).encode(), listen=False)

    is_open, error = attempt(honest, greedy)
    assert is_open is False
    assert isinstance(error, PeerError)


def test_a_peer_cannot_give_a_list_to_a_port_that_is_read_once():
    circuit = Circuit.from_function(lambda a, e_init: a & e_init, a="bool", e_init="bool")
    claims = [bytes([evaluation._OWN, 0]), bytes([0, evaluation._OWN + evaluation._LISTED])]
    error, _ = attempt(lambda s: evaluation._owners(s, circuit, claims[s.party]))
    assert isinstance(error, PeerError)
    assert "party 1 sent a malformed message: port e_init is read once" in str(error)


@pytest.mark.parametrize(("name", "count"), [("malicious", 1), ("yao", 0)])
def test_eval_names_the_ports_that_the_peer_lists_by_cycle(cli, name, count):
    ports = dict.fromkeys("abcd", "uint1")
    Circuit.from_function(lambda a, b, c, d: a & b & c & d, **ports).save(cli.folder / "and.json")
    command = ["eval", "and.json", "--cycles=2", "--outputs=every", f"--protocol={name}"]
    command += ["-i", "public:d=[1,1]"]
    first, second = cli.pair([*command, "-ia=1"], [*command, "-ib=[0,1]", "-ic=1"])
    assert (first.code, second.code) == (0, 0), first.err
    assert first.err.count("warning: party 1 gives a value for each cycle to b;") == count
    assert (first.err + second.err).count("warning:") == count


def test_a_peer_cannot_say_how_our_port_is_given():
    circuit = Circuit.from_function(lambda a, b: a & b, a="bool", b="bool")
    claims = [bytes([evaluation._OWN, 0]), bytes([evaluation._LISTED, evaluation._OWN])]
    error, _ = attempt(lambda s: evaluation._owners(s, circuit, claims[s.party]))
    assert isinstance(error, PeerError)
    assert "party 1 sent a malformed message" in str(error)
