"""`hushgate circuit`"""

import json

import click

from hushgate._circuit import Circuit
from hushgate._cli import flags


@click.group("circuit")
def command() -> None:
    """Look at netlists, convert them and optimise them."""


@command.command()
@click.argument("path", metavar="FILE")
@flags.as_json
def info(path: str, as_json: bool) -> None:
    """Print a netlist's ports and gate counts."""
    circuit = Circuit.load(path)
    facts = {
        "inputs": circuit.inputs,
        "outputs": circuit.outputs,
        "and_gates": circuit.and_gates,
        "xor_gates": circuit.xor_gates,
        "depth": circuit.depth,
        "flip_flops": circuit.flip_flops,
    }
    if as_json:
        click.echo(json.dumps(facts))
        return
    for name, fact in facts.items():
        if isinstance(fact, dict):
            fact = ", ".join(f"{port} ({width} bits)" for port, width in fact.items())
        click.echo(f"{name}: {fact}")


@command.command()
@click.argument("path", metavar="FILE")
@flags.netlist_output
def convert(path: str, output: str, format: str | None) -> None:
    """Write a netlist in another format."""
    Circuit.load(path).save(output, format)


@command.command()
@click.argument("path", metavar="FILE")
@flags.netlist_output
@flags.goal
def optimize(path: str, output: str, format: str | None, goal: str) -> None:
    """Write an equivalent netlist with fewer AND gates."""
    before = Circuit.load(path)
    after = before.optimize(goal)
    after.save(output, format)
    click.echo(
        f"{before.and_gates:,} to {after.and_gates:,} AND gates, "
        f"depth {before.depth:,} to {after.depth:,}",
        err=True,
    )
