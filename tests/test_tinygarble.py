"""`hushgate tinygarble`: what it prints, who learns what, and what it refuses."""

import json
import random
import warnings

import pytest

import hushgate
from hushgate._cli.tinygarble import first, ports, second
from support import SHARED, attempt, free_port

VECTORS = SHARED / "tinygarble" / "vectors.json"
FILES = json.loads(VECTORS.read_text()) if VECTORS.exists() else {}

# Adds a bit of each party in every cycle.
SERIAL = "0 0 0 0 1 1 1 1 0 5\n0 1 0 3 2\n2 2 4 4 6\n6 6 6 8 6\n5\n7\n-2\n"
# `o` is g_init, e_init, p_init, g_input, e_input and p_input, four bits each and lowest first.
ECHO = "4 4 4 4 4 4 12 24 0 0\n\n\n\n{}\n{}\n{}\n".format(
    *(
        " ".join(str(wire) for start in starts for wire in range(start, start + 4))
        for starts in ([28, 32, 24, 16, 20, 12], [24, 28, 32], [0, 4, 8])
    )
)
# `o` is Alice's two bits, and Bob's one bit is `terminate`.
STOPS = "0 0 0 0 2 1 0 2 2 0\n\n\n\n0 1\n\n\n"
# No input: `o` is 0, 1, 0, 1, ...
BLINKS = "0 0 0 0 0 0 1 1 0 1\n0\n-1\n12\n0\n1\n-2\n"
# A flip-flop starts as `s_init`, and `o` adds up `s_input` from there.
PARITY = "2 6\n2 1 0 0 0 0 1\n2 1 5 2 4 DFF\n2 1 3 4 5 XOR\n"
# `o` is four shared bits.
SHOW = "4 10\n4 0 0 0 0 0 4\n" + "".join(f"2 1 0 {2 + i} {6 + i} XOR\n" for i in range(4))
# `o` is e_init, then g_init.
INITS = "2 6\n1 1 1 1 2\n2 1 4 2 4 DFF\n2 1 5 3 5 DFF\n"
V2 = ["--v2", "--sh"]


@pytest.fixture(autouse=True)
def netlists(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)
    for name in ("SERIAL", "ECHO", "STOPS", "BLINKS", "PARITY", "SHOW", "INITS"):
        cli.write(name.lower(), globals()[name])


@pytest.fixture(params=[1, 7, ports.PIECE_BITS])
def pieces(request, monkeypatch):
    monkeypatch.setattr(ports, "PIECE_BITS", request.param)


def pair(cli, both, alice=(), bob=()):
    """Two processes that meet as TinyGarble's do."""
    roles = (["-k", 1], ["-k", 2]) if "--v2" in both else (["--alice"], ["--bob"])
    listener = cli.start("tinygarble", *roles[0], *both, *alice, "-p", 0)
    host, port = listener.invite().split(":")
    assert host == "127.0.0.1"
    guest = cli.start("tinygarble", *roles[1], *both, *bob, "--server_ip", host, "--port", port)
    return listener.finish(), guest.finish()


def printed(parties):
    assert [party.code for party in parties] == [0, 0], [party.err for party in parties]
    return [party.out.removesuffix("\n") for party in parties]


def call(path, cycles=1, mode=0, mask="0", period=0, p_init=None, p_input=None):
    return first.Call(str(path), p_init, p_input, cycles, period, mask, first.Mode(mode))


def play(one, alice=None, bob=None, other=None):
    """Both programs on threads. Bob's call is `other`, if it differs."""
    programs = [
        (first if isinstance(own, first.Call) else second).prepare(own, role, private or {})
        for role, (own, private) in enumerate([(one, alice), (other or one, bob)])
    ]
    return attempt(*programs)


def chain(cli, alice, bob=None, repeat=1):
    files = [{"file": cli.write("a", alice)}, {"file": cli.write("b", bob or alice)}]
    return play(second.Call(None, 1, repeat, 0), *files)


def private(vector, letter):
    return {kind: vector.get(f"{letter}_{kind}", "0x0")[2:] for kind in ("init", "input")}


@pytest.mark.parametrize("name", FILES)
def test_public_vectors(cli, name):
    path = VECTORS.parent / name
    for vector in FILES[name]["vectors"]:
        cycles, values = vector["cycles"], [private(vector, letter) for letter in "ge"]
        for key in vector.keys() & {"all", "last"}:
            if "s_input" in vector:
                steps = f"serial {{}} 0 8 1 2\n{path} 0 0 1 1 {int(key == 'last')}\n"
                results = chain(cli, steps.format(vector["s_input"]), steps.format(0))
            elif name.startswith("emp"):
                results = play(second.Call(path, cycles, vector["repeat"], key == "last"), *values)
            else:
                public = {port: vector.get(port) for port in ("p_init", "p_input")}
                period = vector.get("terminate_period", 0)
                results = play(
                    call(path, cycles, 2 * (key == "last"), "0", period, **public), *values
                )
            assert [int(result, 16) for result in results] == [0, int(vector[key], 16)]


@pytest.mark.parametrize("name", ["scd/aes_11cc.scd.xz", "emp/mac_8_8_64bit.emp.bin"])
def test_public_files_between_processes(cli, shared, name):
    vector, path = FILES[name]["vectors"][0], VECTORS.parent / name
    both = ["-i", path, "--output_mode", "last_clock"]
    if name.startswith("emp"):
        both = [*V2, "--oo", "-n", path, "-m", 1, "-r", vector["repeat"]]
    own = [[f"--{k}={v}" for k, v in private(vector, letter).items()] for letter in "ge"]
    _, bob = printed(pair(cli, [*both, "-c", vector["cycles"]], *own))
    assert int(bob.split("\t")[0], 16) == int(vector["last"], 16)


def test_the_default_circuit_and_the_warning(cli):
    ignored = ["--low_mem_foot", "--log2std", "--error2std"]
    alice, bob = pair(cli, ignored, ["--input", "FF55AA77"], ["--input", "12345678"])
    assert printed([alice, bob]) == ["0", "13"]
    assert "warning: the peer is not authenticated" in bob.err
    assert "12345678" not in bob.err


def test_every_port_the_mask_and_files_of_values(cli):
    (cli.folder / "input").write_bytes(b"\xef\xbb\xbf04 \r\n\r\n0x7\r\n")
    both = ["--scd_file", "echo", "--clock_cycles", 3, "--p_init", 3, "--p_input", "c_b_a"]
    both += ["--output_mask", "F0F00F", "--output_mode", "separated_clock"]
    parties = pair(cli, both, ["--init", 1, "--input", "input"], ["--init", 2, "--input", "@input"])
    assert printed(parties) == ["A04001\nB00001\nC07001", "040320\n0320\n070320"]


@pytest.mark.parametrize(
    ("mode", "expected"), [(0, "0D"), (1, "01\n0\n01\n01\n0"), (2, "0")], ids=range(3)
)
def test_output_modes(pieces, mode, expected):
    assert play(call("serial", 5, mode), {"input": "7"}, {"input": "6"})[1] == expected


@pytest.mark.parametrize("mode", range(3))
def test_a_party_is_given_only_its_own_bits_of_the_printed_cycles(monkeypatch, mode):
    seen, reveal = {0: [], 1: []}, hushgate.Session.reveal

    def spy(s, x, to=None):
        if (values := reveal(s, x, to)) is not None:
            seen[s.party] += values.ravel().tolist()
        return values

    monkeypatch.setattr(hushgate.Session, "reveal", spy)
    ones = {"init": "F", "input": "FFF"}
    play(call("echo", 3, mode, "5A5A5A", p_init="F", p_input="FFF"), ones, ones)
    count = 1 if mode == 2 else 3
    assert seen == {0: [0x5A5A5A] * count, 1: [0xA5A5A5] * count}


@pytest.mark.parametrize("period", [1, 2, 3, 20])
def test_terminate_is_heard_only_at_its_period(pieces, period):
    rng = random.Random(period)
    for stops in [0, 1, 1 << 9, *(rng.getrandbits(10) & rng.getrandbits(10) for _ in range(4))]:
        heard = [cycle for cycle in range(0, 10, period) if stops >> cycle & 1]
        values = [rng.randrange(1, 4) for _ in range(10)]
        alice = {"input": f"{sum(value << 2 * i for i, value in enumerate(values)):x}"}
        lines = [f"{value:02}" for value in values[: heard[0] + 1 if heard else 10]]
        for mode, expected in [(1, "\n".join(lines)), (2, lines[-1])]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                results = play(call("stops", 10, mode, period=period), alice, {"input": hex(stops)})
            assert results[1] == expected
            assert any("not terminated in 10" in str(one.message) for one in caught) == (not heard)


def test_a_run_that_terminates_pays_only_for_its_cycles(cli):
    both = ["-i", "stops", "-c", 10**15, "-t", 1]
    assert printed(pair(cli, both, ["--input", "FFFF"], ["--input", 4])) == ["0", "3F"]


def test_a_circuit_with_no_input(pieces):
    assert play(call("blinks", 9, mask="1")) == ["AA", "0"]
    assert play(second.Call("blinks", 3, 3, 0)) == ["000", "092"]
    assert play(second.Call("blinks", 2, 3, 1)) == ["0", "7"]


def test_surplus_bits_are_dropped_with_a_warning():
    with pytest.warns(RuntimeWarning, match="^--input has more than the 4 bits that are used"):
        assert play(call("serial", 4), {"input": "F1"}, {"input": "1"})[1] == "02"


@pytest.mark.parametrize(
    ("other", "word"),
    [
        (call("echo", 2), "--clock_cycles"),
        (call("echo", mode=2), "--output_mode"),
        (call("echo", mask="1"), "--output_mask"),
        (call("echo", p_init="1"), "--p_init"),
        (call("echo", p_input="1"), "--p_input"),
        (call("stops", period=1), "--terminate_period"),
        (call("serial"), "circuit"),
        (second.Call("serial", 1, 1, 0), "--v2"),
    ],
)
def test_options_are_compared_before_any_input(monkeypatch, other, word):
    monkeypatch.delattr(hushgate.Session, "input")
    for error in play(call("echo"), other=other):
        assert isinstance(error, hushgate.MismatchError)
        assert word in str(error)


def test_options_are_compared_by_meaning(cli):
    other = call(cli.write("copy", ECHO), mask="0x00f", p_init=cli.write("three", "03"))
    assert play(call("echo", mask="F", p_init="3"), other=other) == ["0", "0300"]


@pytest.mark.parametrize(
    ("last", "word"),
    [
        ("", "number of netlists"),
        ("serial 0 0 2 1 0", "--cycles"),
        ("serial 0 0 1 2 0", "--repeat"),
        ("serial 0 0 1 1 2", "--output_mode"),
        ("inits 0 0 1 1 0", "circuit"),
    ],
)
def test_a_whole_chain_is_compared_before_its_first_step(cli, monkeypatch, last, word):
    monkeypatch.delattr(hushgate.Session, "input")
    step = "serial 0 0 1 1 0\n"
    for error in chain(cli, step + step, step + last):
        assert isinstance(error, hushgate.MismatchError)
        assert word in str(error)


def test_a_mismatch_ends_both_commands(cli):
    for party in pair(cli, ["-i", "serial"], ["--output_mask", 1]):
        party.fails(3, "--output_mask")


def test_repetitions_reload_the_flip_flops(pieces):
    values = [{"input": "FF_01_FF"}, {"input": "00_7F_01"}]
    assert play(second.Call("serial", 8, 3, 0), *values) == ["000000", "FF8000"]
    assert play(second.Call("serial", 8, 3, 1), *values) == ["0", "6"]
    assert play(second.Call("serial", 8, 3, 2), *values) == ["", ""]
    assert play(second.Call("inits", 2, 3, 1), {"init": "5"}, {"init": "3"})[1] == "27"


def test_chains_pass_bits_on_in_order(cli, pieces):
    steps = "serial {} 0 8 2 2\nshow 0 0 2 2 3\nshow 0 0 1 2 0 inits 0\n{} 1 1 1\nterminate junk"
    assert chain(cli, steps.format("1234", 1), steps.format("4444", 0)) == ["000", "257"]
    # Each cycle takes a bit for `s_init`, though only a repetition's first uses it.
    steps = "serial {} 0 4 1 2\nparity 0 0 2 1 0\n"
    assert chain(cli, steps.format("C9"), steps.format(0), repeat=2)[1] == "9"


def test_tinygarble2s_reports(cli):
    alice, bob = printed(pair(cli, [*V2, "-r", 2, "-b", 99], ["-i", "01F3"], ["--input", "0B12"]))
    assert alice.endswith("\nParty 1\nInput\t(private)\nOutput\t0000")
    assert bob.endswith("\nParty 2\nInput\t(private)\nOutput\t0C05")
    both = [*V2, "--oo", "--netlist", "inits", "--cycles", 2, "--output_mode", 1]
    result, *numbers = printed(pair(cli, both, ["-j", 1], ["--init", 0]))[1].split("\t")
    assert (result, len([float(number) for number in numbers])) == ("2", 12)


def test_an_invite_authenticates(cli):
    alice, bob = cli.pair(
        ["tinygarble", "-a", "--input", "7", "--json"], ["tinygarble", "-b", "--json"]
    )
    assert alice.results() + bob.results() == ["0", "03"]
    assert "warning" not in alice.err + bob.err


def test_a_parties_file_authenticates_and_lists_the_garbler_first(cli):
    table = '[[party]]\nname = "{0}"\naddress = "127.0.0.1:{1}"\nfingerprint = "{2}"\n'
    tables = [table.format(name, free_port(), cli("keygen", name).out.strip()) for name in "ab"]
    both = ["tinygarble", *V2, "--parties", cli.write("group.toml", "".join(tables)), "--json"]

    def meet(*names):
        calls = [[*both, "-k", k, "-i", k, "--identity", name] for k, name in enumerate(names, 1)]
        return [party.finish() for party in [cli.start(*one) for one in calls]]

    alice, bob = meet("a", "b")
    assert alice.results() + bob.results() == ["00", "03"]
    assert "warning" not in alice.err + bob.err
    for party in meet("b", "a"):
        party.fails(2, "must be the first party")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-a", "--disable_OT"], "Bob's input is not private"),
        (["-a", "--dump_directory", "."], "never go to a file"),
        ([], "one of --alice and --bob"),
        (["-a", "-b"], "one of --alice and --bob"),
        (["-a", "5EC2E7"], "no flag before it"),
        (["-a", "--input", "5EC2E7", "--input", "1"], "twice"),
        (["-b", "--listen", "127.0.0.1:0"], "the garbler (--alice, -k 1) takes --listen"),
        (["-a", "--identity", "key"], "goes with --parties or --listen"),
        (["--local", "--input", "5EC2E7"], "names its owner"),
        (["-a", "--input", "5EC2E7g"], "neither a file nor a hexadecimal"),
        (["--v2", "--protocol=yao"], "add --sh"),
        ([*V2, "--protocol=malicious"], "--sh is semi-honest"),
        ([*V2, "-i", "-5EC2E7"], "--input is not a hexadecimal"),
    ],
)
def test_refused_calls(cli, arguments, words):
    done = cli("tinygarble", *arguments, "-p", 0)
    done.fails(2, words)
    assert "5EC2E7" not in done.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("terminate", "has no step"),
        ("serial 5EC2E7 0 1 1", "line 1: a step has six fields"),
        ("serial 0 0 1 1 0\n\n5EC2E7 0 0 1 1 0", "line 3: there is no such netlist"),
        ("serial 5EC2E7x 0 1 1 0", "the input is not a hexadecimal"),
        ("serial 0 0 0 1 0", "at least 1"),
        ("serial 0 0 1 1 4", "the mode is 0 to 3"),
        ("serial 0 0 4 1 0\nshow 0 0 1 1 0", "takes 4 shared bits, but the step .* passes on 0"),
        ("serial 0 0 4 1 3\nshow 0 0 1 1 0", "passes on 1;"),
        ("echo 0 0 1 1 0", "no public ports"),
    ],
)
def test_refused_chains(cli, text, words):
    with pytest.raises(hushgate.InputError, match=words) as caught:
        chain(cli, text)
    assert "5EC2E7" not in str(caught.value)


def test_refused_netlists_and_files(cli):
    for one, words in [
        (call("serial", period=1), "no terminate signal"),
        (call("show"), "in a chain"),
        (call("echo", p_init=""), "neither a file nor"),
        (call("echo", p_init=cli.write("blank", "\n")), "blank is empty"),
        (call(cli.write("bristol", "1 3\n1 1 1\n2 1 0 1 2 AND\n")), "convert --format scd"),
        (call(cli.write("mute", "0 0 1 1 0 0 0\n")), "must have the output o"),
        (call(cli.write("wide", "0 0 65537 0 0 1 0\n0\n")), "over the limit of 65,536 bits"),
        (call("echo", p_init=cli.write("bad", "1\nsecret\n")), "^bad, line 2: this is not a hex"),
    ]:
        with pytest.raises(hushgate.InputError, match=words):
            play(one)


def test_a_bad_value_sends_the_waiting_peer_home(cli):
    alice, bob = pair(cli, [], bob=["--input", "5EC2E7g"])
    bob.fails(2, "--input")
    alice.fails(3)
    assert "5EC2E7" not in alice.err + bob.err


@pytest.mark.parametrize(("flags", "protocol"), [([], "malicious"), (["--sh"], "yao")])
def test_the_second_version_resists_cheating_unless_told_not_to(cli, flags, protocol):
    done = cli("tinygarble", "--v2", *flags, "--local", "--json", "-i", "0:15", "-i", "1:21")
    assert done.results()[1] == "36"
    assert done.out.count(f'"protocol": "{protocol}"') == 2
