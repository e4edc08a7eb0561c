"""`hushgate hw`"""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from hushgate._circuit import Circuit
from hushgate._cli import flags, output
from hushgate._cli.predictions import check_target
from hushgate._files import replacing

_COUNT = click.IntRange(1, 1 << 24)
_units = click.option("--units", type=_COUNT, default=1, help="AND units, or an array's cores (1).")
_labels = click.option(
    "--labels", type=_COUNT, default=16384, help="In the memory of each unit (16384)."
)


@click.group("hw")
def command() -> None:
    """Compile for the garbling cores, write out their RTL, and measure them."""


@command.command("compile")
@click.argument("path", metavar="NETLIST")
@click.option("-o", "--output", "out", required=True, metavar="OUT", help="The program, in JSON.")
@click.option("--lanes", type=_COUNT, default=16, help="Copies that run together: 1 to 16 (16).")
@_units
@_labels
def compile_(path: str, out: str, lanes: int, units: int, labels: int) -> None:
    """Write a netlist's instructions for the programmable garbler and evaluator."""
    from hushgate.hw._program import compile_netlist

    check_target("-o", out, [path])
    program = compile_netlist(Circuit.load(path), lanes, units, labels)
    with replacing(out, is_private=False) as file:
        file.write(json.dumps(program).encode() + b"\n")
    count = sum(len(part["instructions"]) for part in program["parts"])
    click.echo(
        f"instructions: {count:,}; parts: {len(program['parts']):,}; spills: {program['spills']:,}",
        err=True,
    )


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def rtl(folder: Path) -> None:
    """Write the SystemVerilog of every core, and print each top module's list of files."""
    from hushgate.hw._rtl import write

    for path in write(folder):
        click.echo(path)


@command.command()
@click.argument("path", metavar="NETLIST")
@click.option("--device", default="sim", metavar="[PARTY:]NAME", help="As for `run` (0:sim).")
@click.option("--lanes", type=_COUNT, default=16, help="Copies of the circuit (16).")
@click.option("--cycles", type=_COUNT, default=1, help="Of a sequential circuit's own clock (1).")
@flags.as_json
def report(path: str, device: str, lanes: int, cycles: int, as_json: bool) -> None:
    """Run a netlist on a device against a CPU, and print the cycles and the stalls."""
    from hushgate import _options
    from hushgate.hw._report import measure

    named = _options.devices(device, 2)
    party = next((party for party, name in enumerate(named) if name not in (None, "cpu")), None)
    if party is None:
        raise click.UsageError("the CPU has no cycles to count; see `hushgate bench`")
    with output.warnings_as_lines():
        usage = measure(Circuit.load(path), str(named[party]), party, lanes, cycles)
    source = "simulated"
    if not str(named[party]).startswith("sim"):
        source = "counted by the host; a board counts no cycles"
        usage = {name: usage[name] for name in ("and_gates", "gates")}
    elif usage["gates"]:
        usage["cycles_per_gate"] = round(usage["cycles"] / usage["gates"], 3)
    _print({"role": ("garbler", "evaluator")[party], "figures": source, **usage}, as_json)


@command.command()
@click.argument("core", type=click.Choice(["garbler", "evaluator", "array"]))
@_units
@_labels
@flags.as_json
def area(core: str, units: int, labels: int, as_json: bool) -> None:
    """Synthesise a core for Xilinx UltraScale, and print its size. It takes minutes."""
    from hushgate.hw._area import synthesize

    _print({"figures": "from Yosys's synth_xilinx", **synthesize(core, units, labels)}, as_json)


@command.command()
@click.option("-o", "--output", "out", required=True, metavar="OUT", help="The bitstream.")
@click.option(
    "--rtl",
    "sources",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Your own edit of what `hw rtl` wrote.",
)
@flags.as_json
def bitstream(out: str, sources: Path | None, as_json: bool) -> None:
    """Build the small evaluator for an iCEBreaker, and print its size and speed."""
    from hushgate.hw._bitstream import build
    from hushgate.hw._rtl import write

    check_target("-o", out, map(str, sources.glob("*/*")) if sources else [])
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder:
        if sources is None:
            write(sources := Path(folder))
        _print({"figures": "from place-and-route", **build(sources, Path(out))}, as_json)


def _print(facts: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(facts))
        return
    for name, fact in facts.items():
        click.echo(f"{name}: {fact if isinstance(fact, str) else format(fact, ',')}")
