"""`hushgate synth`"""

import os
import re

import click

from hushgate._circuit import Circuit
from hushgate._cli import flags
from hushgate._errors import InputError
from hushgate._hdl.request import is_number


@click.command("synth")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--top", metavar="NAME", help="The top module or entity, if there could be several.")
@click.option("-P", "parameters", multiple=True, metavar="NAME=VALUE", help="A parameter of it.")
@click.option("-I", "includes", multiple=True, metavar="DIR", help="Where to look for includes.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="A macro; by default 1.")
@flags.netlist_output
@flags.goal
def command(
    files: tuple[str, ...],
    output: str,
    top: str | None,
    parameters: tuple[str, ...],
    includes: tuple[str, ...],
    defines: tuple[str, ...],
    format: str | None,
    goal: str,
) -> None:
    """Turn Verilog, SystemVerilog or VHDL into a netlist."""
    for source in filter(os.path.exists, files):
        if os.path.exists(output) and os.path.samefile(source, output):
            raise InputError(f"-o names the source {source}; give another file")
    values = dict(map(_parameter, parameters))
    if len(values) < len(parameters):
        raise InputError("-P gives a parameter twice")
    macros = (text.partition("=") for text in defines)
    circuit = Circuit.from_hdl(
        files,
        top,
        values,
        includes=includes,
        defines={name: value if equals else 1 for name, equals, value in macros},
        goal=goal,
    )
    circuit.save(output, format)
    counts = f"{circuit.and_gates:,} AND gates, {circuit.flip_flops:,} flip-flops"
    click.echo(f"{output}: {counts}, depth {circuit.depth:,}", err=True)


def _parameter(text: str) -> tuple[str, int | str]:
    name, equals, value = text.partition("=")
    if not equals or not value:
        raise InputError(f"-P takes NAME=VALUE, not {text!r}")
    if re.fullmatch(r"-?([0-9]+(_[0-9]+)*|0x[0-9a-fA-F]+(_[0-9a-fA-F]+)*)", value):
        return name, int(value, 16 if "x" in value else 10)
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    if len(value) > 1 and value[0] == value[-1] == '"':
        return name, value[1:-1]
    if re.match(r"[-+]?[0-9']", value) and not is_number(value):
        raise InputError(f"-P {name} is not a number; put a string in double quotes")
    return name, value
