"""`hushgate hw`, and `--device`."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from hushgate import Circuit, InputError, run_local
from hushgate._cli.main import hushgate as group
from hushgate._files import replacing
from hushgate.hw import _area as area
from hushgate.hw import _bitstream as bitstream
from support import ROOT

XOR_CYCLES, AND_CYCLES = 2, 14


@pytest.fixture(autouse=True)
def _product(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Circuit.from_function(lambda a, b: a * b, a="uint8", b="uint8").save("product")


def here(*arguments):
    return CliRunner().invoke(group, ["hw", *arguments], catch_exceptions=False).stdout


def interpret(program, bits):
    """Runs one unit in the clear, as `docs/drivers.md` says. `bits` has a row for each input."""
    assert (program["format"], program["version"], program["units"]) == ("hushgate-program", 1, 1)
    lanes = program["lanes"]
    homes = dict(enumerate([[0] * lanes, [1] * lanes, *bits]))
    memory, now = {}, 0

    def read(address):
        value, ready = memory[address]
        assert ready <= now, "a hazard"
        return value

    for part in program["parts"]:
        loads, stores = [bit for home in part["loads"] for bit in homes[home]], []
        for word in (int(text, 16) for text in part["instructions"]):
            op, count, pause = word >> 112 & 3, word >> 96 & 255, word >> 104 & 255
            for lane in range(count):
                x, y, z, a, b, out = ((word >> 16 * n & 0xFFFF) + lane for n in range(6))
                written = {z: (read(x) ^ read(y), now + XOR_CYCLES)} if word >> 114 & 1 else {}
                if op in (1, 2):
                    written[out] = (
                        read(a) & read(b) if op == 1 else loads.pop(0),
                        now + AND_CYCLES,
                    )
                stores += [read(a)] if op == 3 else []
                assert all(address & 0x7FFF < program["labels"] // 2 for address in written)
                memory, now = memory | written, now + 1
            now += pause
        homes |= {home: stores[n * lanes :][:lanes] for n, home in enumerate(part["stores"])}
    return [homes[home] for home in program["outputs"]]


def assert_multiplies(program):
    a, b = np.random.default_rng(0).integers(256, size=(2, program["lanes"]))
    rows = interpret(program, [x >> bit & 1 for x in (a, b) for bit in range(8)])
    found = sum(np.array(row) << bit for bit, row in enumerate(rows))
    np.testing.assert_array_equal(found, a * b % 256)


@pytest.mark.parametrize(("lanes", "labels"), [(1, 16384), (5, 256), (16, 256)])
def test_a_compiled_program_computes_the_circuit_without_a_hazard(lanes, labels):
    here("compile", "product", "-o", "out.json", f"--lanes={lanes}", f"--labels={labels}")
    with open("out.json") as file:
        program = json.load(file)
    assert lanes < 16 or program["spills"] > 0
    assert_multiplies(program)


def test_the_first_format_of_a_program_still_runs():
    assert_multiplies(json.loads((ROOT / "tests/samples/format1.program.json").read_text()))


def test_the_rtl_is_the_source_and_is_whole(tmp_path):
    lists = here("rtl", "my rtl").splitlines()
    for source in (ROOT / "hw").glob("*/*.sv"):
        assert (
            tmp_path / "my rtl" / source.relative_to(ROOT / "hw")
        ).read_text() == source.read_text()
    for name in lists:
        top = Path(name).stem
        lint = ["verilator", "--lint-only", "--quiet", "--top-module", top, "-f", f"{top}.f"]
        subprocess.run(lint, cwd="my rtl", check=True)

    here("rtl", "my rtl")
    (tmp_path / "my rtl/core/hg_core.sv").write_text("mine")
    with pytest.raises(InputError, match=r"hg_core\.sv is there and differs"):
        here("rtl", "my rtl")
    assert (tmp_path / "my rtl/core/hg_core.sv").read_text() == "mine"


def test_a_report_accounts_for_the_cycles():
    found = json.loads(here("report", "product", "--device=1:sim", "--lanes=1", "--json"))
    circuit = Circuit.load("product")
    assert (found["role"], found["figures"]) == ("evaluator", "simulated")
    assert found["gates"] == circuit.and_gates + circuit.xor_gates
    assert 0 < found["hazard_stalls"] < found["cycles"]


def test_a_report_from_a_board_has_no_cycles(monkeypatch):
    usage = {"and_gates": 5, "cycles": 0, "gates": 9, "hazard_stalls": 0}
    monkeypatch.setattr("hushgate.hw._report.measure", lambda *arguments: usage)
    found = json.loads(here("report", "product", "--device=1:/dev/spidev0.0", "--json"))
    assert list(found) == ["role", "figures", "and_gates", "gates"]
    assert "counts no cycles" in found["figures"]


def test_a_report_takes_a_port_called_cycles():
    Circuit.from_function(lambda cycles, b: cycles & b, cycles="uint4", b="uint4").save("c")
    assert json.loads(here("report", "c", "--lanes=2", "--json"))["gates"] == 8


def test_a_report_refuses_what_it_would_not_count():
    Path("constant").write_text("1 1\n0\n1 1\n\n1 1 1 0 EQ\n")
    with pytest.raises(InputError, match="no input"):
        here("report", "constant")
    with pytest.raises(InputError, match="no flip-flops"):
        here("report", "product", "--cycles=3")


@pytest.mark.parametrize("command", [("compile", "absent"), ("bitstream", "--rtl=absent")])
@pytest.mark.parametrize("out", ["", ".", "new/", "no/out", "product/out"])
def test_an_output_that_cannot_be_written_is_refused_before_any_work(command, out):
    with pytest.raises(InputError, match="cannot write"):
        here(*command, "-o", out)


def test_an_output_never_takes_the_place_of_a_source():
    here("rtl", "rtl")
    for command in (
        ("compile", "product", "-o", "product"),
        ("bitstream", "--rtl=rtl", "-o", "rtl/tiny/icebreaker.pcf"),
    ):
        with pytest.raises(InputError, match="-o"):
            here(*command)


def test_a_folder_that_is_not_there_does_not_become_a_file():
    with pytest.raises(InputError, match="cannot write new/"), replacing("new/"):
        pass
    assert not Path("new").exists()


def test_area_counts_the_luts_of_memories_and_knows_every_cell():
    cells = {"LUT6": 5, "SRL16E": 2, "RAM32M16": 1, "FDRE": 9, "RAMB18E2": 3, "MUXF7": 4}
    assert area._totals(cells) == {
        "luts": 15,
        "storage_luts": 10,
        "flip_flops": 9,
        "block_rams": 1.5,
    }
    with pytest.raises(InputError, match="DSP48E2"):
        area._totals({"DSP48E2": 1})


def test_a_design_that_misses_its_clock_is_refused():
    def report(core_mhz):
        cells = {f"ICESTORM_{name}": {"used": 4} for name in ("LC", "RAM", "SPRAM")}
        clocks = {"sck_i$glb": {"achieved": 60.0}, "clk": {"achieved": core_mhz}}
        return {"utilization": cells, "fmax": clocks}

    assert bitstream._figures(report(30.04))["core_mhz"] == 30.0
    with pytest.raises(InputError, match=r"the core clock reaches 29\.9 MHz"):
        bitstream._figures(report(29.9))


def test_eval_on_two_devices(cli):
    inputs = ["-i", "0:in0=12", "-i", "1:in1=11"]
    Circuit.from_function(lambda in0, in1: in0 * in1, in0="uint8", in1="uint8").save(
        cli.folder / "c"
    )
    done = cli("eval", "c", "--local", *inputs, "--device=0:sim", "--device=1:sim-tiny")
    assert done.out.split()[-1] in ("132", "0x84")
    assert done.err.count("device cycles at party") == 2


def test_ctrl_c_spares_a_local_party_but_not_the_tools_that_it_starts():
    def program(s):
        os.kill(os.getpid(), signal.SIGINT)
        return subprocess.run(["sh", "-c", "kill -INT $$"], check=False).returncode

    # A background job starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run_local(program, [{}, {}]) == [-signal.SIGINT] * 2
    finally:
        signal.signal(signal.SIGINT, before)
