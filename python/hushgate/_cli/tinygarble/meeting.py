"""Meets the peer in TinyGarble's way, which proves nobody's identity, or in one of ours."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import click

from hushgate import _options
from hushgate._cli import flags, launch, output
from hushgate._cli.progress import progress_bar
from hushgate._errors import InputError
from hushgate._task import Outcome, Program, perform

#: The garbler and the evaluator, as party numbers.
ALICE, BOB = 0, 1

#: Takes a role, and the text of each private flag that it has. It must pickle.
Prepare: TypeAlias = Callable[[int, dict[str, str]], Program]

_FLAGS = [
    click.option(
        "-p",
        "--port",
        type=click.IntRange(0, 65535),
        default=1234,
        metavar="N",
        help="The garbler's port (1234).",
    ),
    click.option(
        "-s",
        "--server_ip",
        default="127.0.0.1",
        metavar="HOST",
        help="The garbler's address (127.0.0.1), and the only one that it listens on.",
    ),
    click.option("--local", is_flag=True, help="Run both here. A private value is PARTY:VALUE."),
    click.option("--listen", metavar="HOST:PORT", help="For the garbler: print an invite."),
    click.option("--advertise", metavar="HOST[:PORT]", help="The address to put in the invite."),
    click.option("--connect", metavar="INVITE", help="For the evaluator: the invite, or @FILE."),
    click.option("--parties", metavar="FILE", help="A standing group; the garbler is its first."),
    click.option("--identity", metavar="FILE", help="This party's key, from `hushgate keygen`."),
    click.option("--insecure", is_flag=True, help="No TLS, even with the flags above."),
]


def add_flags(command: flags.F) -> flags.F:
    """Adds the ways to meet and the options. Ours have no short forms, which are TinyGarble's."""
    for flag in reversed([*_FLAGS, *flags._OPTIONS, flags.as_json]):
        command = flag(command)
    return command


def play(
    prepare: Prepare, role: int, private: Sequence[str], given: Mapping[str, Any]
) -> list[Outcome]:
    """Runs `role`, or with `--local` both. The flags named in `private` differ between them."""
    way = _way_to_meet(role, given)
    options = flags.options_of(given)
    # TinyGarble's users count on a netlist being garbled, gate for gate.
    if options["protocol"] in (None, "auto"):
        options["protocol"] = "yao"
    values = _split(role, private, given)
    if given["protocol"] == "plain":
        output.warn("the protocol `plain` hides nothing: every party sees every input")
    if way["insecure"] and not way["local"]:
        output.warn(
            "the peer is not authenticated, and the network sees the results; "
            "--listen and --connect, or --parties, use TLS"
        )
    with output.warnings_as_lines(), progress_bar() as progress:
        if way["local"]:
            from hushgate._local.supervisor import run_parties

            tasks = [partial(prepare, party, own) for party, own in enumerate(values)]
            return run_parties(tasks, options, way["insecure"], progress=progress)

        from hushgate._session import Session

        try:
            program = prepare(role, values[role])
        except Exception:
            launch._tell_peer(way, options)
            raise
        publish = _show_address if way["insecure"] else output.invite
        session = Session(launch._meet(way, _options.check(options, progress), publish))
        return [perform(program, session)]


def _way_to_meet(role: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, as `launch` takes it."""
    way = {**given, "count": None}
    own, other = ("listen", "connect") if role == ALICE else ("connect", "listen")
    if given[other] is not None and not given["local"]:
        raise click.UsageError(
            "the garbler (--alice, -k 1) takes --listen, and the evaluator (--bob, -k 2) --connect"
        )
    if not given["local"] and given[own] is None and given["parties"] is None:
        if given["identity"] is not None:
            raise click.UsageError("--identity goes with --parties or --listen")
        host = given["server_ip"]
        host = f"[{host}]" if ":" in host and not host.startswith("[") else host
        way |= {own: f"{host}:{given['port']}", "insecure": True}
    launch._check_meeting(way)
    if way["parties"] is not None and way["insecure"] and way["party"] is None:
        # Otherwise the identity tells which member this is.
        way["party"] = str(role)
    return way


def _split(role: int, names: Sequence[str], given: Mapping[str, Any]) -> list[dict[str, str]]:
    """Each party's private flags."""
    values: list[dict[str, str]] = [{}, {}]
    for name in names:
        for text in given[name]:
            party, value = role, text
            if given["local"]:
                if text[:2] not in ("0:", "1:"):
                    raise InputError(
                        f"with --local a value names its owner: --{name} 0:VALUE for the garbler, "
                        "1:VALUE for the evaluator"
                    )
                party, value = int(text[0]), text[2:]
            if name in values[party]:
                raise InputError(f"--{name} is given twice")
            values[party][name] = value
    return values


def _show_address(address: str) -> None:
    click.echo(f"Waiting for the evaluator, which must reach this address:\n{address}", err=True)
