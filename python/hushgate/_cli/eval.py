"""`hushgate eval`"""

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from hushgate._caller import warn
from hushgate._circuit import Circuit
from hushgate._cli import flags
from hushgate._cli.launch import launch
from hushgate._cli.run import read_values
from hushgate._errors import InputError, MismatchError, PeerError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._session import Session

# What a party says of each input port.
_ABSENT, _OWN, _PUBLIC = range(3)
# Added if it gives a value for each cycle.
_LISTED = 3
_CLAIMS = {_ABSENT, _OWN, _PUBLIC, _OWN + _LISTED, _PUBLIC + _LISTED}
# Repeats run in pieces whose outputs have about this many bits in all.
_PIECE_BITS = 1 << 18


@click.command("eval")
@click.argument("path", metavar="CIRCUIT")
@click.option(
    "--reveal-to",
    type=click.IntRange(min=0),
    multiple=True,
    metavar="P",
    help="A party that gets the outputs; by default all do.",
)
@click.option(
    "--repeat",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Run N fresh instances, and reveal the last.",
)
@click.option(
    "--cycles",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Clock cycles. A number is held throughout; a list has one value a cycle.",
)
@click.option(
    "--outputs",
    type=click.Choice(["last", "every"]),
    default="last",
    help="The cycles whose outputs are revealed; by default the last.",
)
@click.option("--until", metavar="PORT", help="An output that all see, and that ends the run at 1.")
@click.option(
    "--period",
    type=click.IntRange(min=1),
    metavar="N",
    help="Show --until only after cycles 0, N, 2N and so on.",
)
@flags.computing
def command(
    path: str,
    reveal_to: tuple[int, ...],
    repeat: int,
    cycles: int,
    outputs: str,
    until: str | None,
    period: int | None,
    **given: Any,
) -> None:
    """Run a netlist. Each party gives the ports that it owns."""
    if period is not None and until is None:
        raise click.UsageError("--period goes with --until")
    plan = _Plan(reveal_to or None, repeat, cycles, outputs, until, period or 1)
    launch(partial(_prepare, path, plan), given)


@dataclass(frozen=True)
class _Plan:
    """The flags that the parties must have alike."""

    to: tuple[int, ...] | None
    repeat: int
    cycles: int
    outputs: str
    until: str | None
    period: int


def _prepare(path: str, plan: _Plan, own: dict[str, str], public: dict[str, str]) -> Program:
    from hushgate._array.netlists import port_value

    circuit = Circuit.load(path)
    if plan.until is not None and circuit.outputs.get(plan.until) != 1:
        raise InputError(f"--until takes an output port of one bit, which {plan.until} is not")
    widths, values = circuit.inputs, {}
    for name, value in read_values(own | public).items():
        if name not in widths:
            raise InputError(f"{path} has no input port {name}; it has {', '.join(widths)}")
        port = port_value(value, name, widths[name]).values
        if port.shape not in ((), (plan.cycles,)):
            raise InputError(
                f"port {name} takes one number, or a list with one for each of the --cycles"
            )
        if name.endswith("_init") and port.size > 1:
            raise InputError(f"port {name} is read once; give one number")
        values[name] = port.reshape(()) if plan.cycles == 1 else port
    claims = bytes(
        _ABSENT
        if name not in values
        else (_OWN if name in own else _PUBLIC) + _LISTED * values[name].ndim
        for name in widths
    )
    return partial(_evaluate, circuit, claims, values, plan)


def _evaluate(
    circuit: Circuit, claims: bytes, values: dict[str, Any], plan: _Plan, s: "Session"
) -> dict[str, Any] | None:
    import numpy as np

    from hushgate._array import netlists
    from hushgate._array.storage import annotate

    if plan.to is not None and max(plan.to) >= s.parties:
        raise InputError(f"--reveal-to takes a party's number, from 0 to {s.parties - 1}")
    annotate(s._engine).agree_on(circuit._netlist)
    _compare(s, plan)
    held: dict[str, Any] = {}
    each: dict[str, Any] = {}
    for (name, width), (owner, is_listed) in zip(
        circuit.inputs.items(), _owners(s, circuit, claims), strict=True
    ):
        value, ty, shape = (
            values.get(name, 0),
            netlists.port_type(width),
            (plan.cycles,) * is_listed,
        )
        port = s.constant(value, ty) if owner is None else s.input(value, owner, ty, shape)
        (each if is_listed else held)[name] = port
    if not held and not each:
        raise InputError("the circuit has no input, so there is nothing to keep private")
    # Public values decide which gates run, so they are compared before any does.
    annotate(s._engine).agree_on(circuit._netlist)
    state_bits = sum(circuit.outputs.values()) + circuit.flip_flops
    piece = 16 * max(1, _PIECE_BITS // (16 * max(1, state_bits)))
    for done in range(0, plan.repeat, piece):
        lanes = min(piece, plan.repeat - done)
        outputs = circuit.start()._run(
            plan.cycles,
            {name: np.broadcast_to(port, lanes) for name, port in held.items()},
            {
                name: np.broadcast_to(port[:, None], (plan.cycles, lanes))
                for name, port in each.items()
            },
            plan.outputs,
            plan.until,
            plan.period,
            goes_on=False,
        )
    revealed = s.reveal({name: output[..., -1] for name, output in outputs.items()}, plan.to)
    if revealed is None:
        return None
    if plan.outputs == "every":
        return {name: list(map(hex, value)) for name, value in revealed.items()}
    return {name: hex(int(value)) for name, value in revealed.items()}


def _compare(s: "Session", plan: _Plan) -> None:
    """The steps would differ too, but that names no flag."""
    names = ("cycles", "outputs", "until", "period", "repeat")
    words = [str(getattr(plan, name)).encode() for name in names]
    said = [s._engine.announce(party, b"\0".join(words), listen=True) for party in range(s.parties)]
    for party, message in enumerate(said):
        for name, own, theirs in zip_longest(
            names, words, (message or b"").split(b"\0", len(names) - 1)
        ):
            if own != theirs:
                raise MismatchError(
                    f"party {party} has another --{name}; give every party the same"
                )


def _owners(s: "Session", circuit: Circuit, claims: bytes) -> list[tuple[int | None, bool]]:
    """The owner of each input port, or `None` for a public one, and whether it has a list."""
    everyone = []
    for party in range(s.parties):
        everyone.append(s._engine.announce(party, claims, listen=True) or b"")
        if len(everyone[-1]) != len(claims) or not _CLAIMS.issuperset(everyone[-1]):
            raise PeerError(f"party {party} sent a malformed message: its ports are not listed")
        ports = zip(circuit.inputs, everyone[-1], strict=True)
        listed = {name: code - _LISTED for name, code in ports if code > _LISTED}
        if once := [name for name in listed if name.endswith("_init")]:
            raise PeerError(
                f"party {party} sent a malformed message: port {once[0]} is read once, "
                "but has a list"
            )
        private = [name for name, claim in listed.items() if claim == _OWN]
        if private and party != s.party and s.protocol == "malicious":
            warn(
                f"party {party} gives a value for each cycle to {', '.join(private)}; "
                "if one number was agreed, it can learn more than you meant to show"
            )
    owners: list[tuple[int | None, bool]] = []
    for (name, width), codes in zip(
        circuit.inputs.items(), zip(*everyone, strict=True), strict=True
    ):
        said = [code % _LISTED for code in codes]
        some = "one party" if s.parties == 2 else "some parties"
        if _PUBLIC in said and set(said) != {_PUBLIC}:
            raise MismatchError(f"port {name} is public at only {some}; give it at every party")
        if _PUBLIC in said and len(set(codes)) > 1:
            raise MismatchError(f"the public port {name} has a list at only {some}")
        if said.count(_OWN) > 1:
            raise InputError(f"more than one party gives port {name}; agree on its owner")
        if width and _OWN not in said and _PUBLIC not in said:
            raise InputError(f"no party gives port {name}; its owner needs -i {name}=VALUE")
        owners.append((said.index(_OWN) if _OWN in said else None, max(codes) >= _LISTED))
    return owners
