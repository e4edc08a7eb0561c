"""The flags that every computing command shares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

from hushgate import _options
from hushgate._errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

PUBLIC = "public"
_OPTION_NAMES = ("protocol", "network", "threads", "memory", "wait", "timeout", "link")

_MEETING = [
    click.option("--local", is_flag=True, help="Run every party here, one process each."),
    click.option("-n", "count", type=int, metavar="N", help="With --local, the number of parties."),
    click.option("--listen", metavar="HOST:PORT", help="Be party 0, and print an invite."),
    click.option("--advertise", metavar="HOST[:PORT]", help="The address to put in the invite."),
    click.option("--connect", metavar="INVITE", help="Be party 1. @FILE keeps it out of `ps`."),
    click.option("--parties", metavar="FILE", help="The TOML file of a standing group."),
    click.option("--party", metavar="NAME", help="Which member of that group this is."),
    click.option("--identity", metavar="FILE", help="This party's key, from `hushgate keygen`."),
    click.option("--insecure", is_flag=True, help="No TLS; --connect then takes HOST:PORT."),
]
_OPTIONS = [
    click.option(
        "--protocol",
        metavar="NAME",
        help="auto (default), yao, gmw, bmr, malicious (resists cheating) or plain (no privacy).",
    ),
    click.option("--network", metavar="NAME", help="auto (default), fast (save CPU) or slow."),
    click.option("--threads", type=int, metavar="N", help="Workers; by default one a core."),
    click.option("--memory", metavar="SIZE", help="For preprocessing and buffers (256MB)."),
    click.option(
        "--wait", type=float, metavar="SECONDS", help="For peers to arrive (600), or a server (10)."
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="For a silent peer (30)."),
    click.option("--link", metavar="RATE,TRIP", help="Emulate a link, such as 200mbit,40ms."),
    click.option(
        "--device",
        multiple=True,
        metavar="[PARTY:]NAME",
        help="cpu (default), or simulated hardware: sim, sim-mac or sim-tiny.",
    ),
]
as_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON a result.")
inputs = click.option(
    "-i",
    "--input",
    "inputs",
    multiple=True,
    metavar="[PARTY:]NAME=VALUE",
    help="A number, 0x hex, a JSON list, a word, or @FILE[:COLUMN]. With --local, PARTY is the "
    "owner's number; `public` gives the value to all.",
)


goal = click.option(
    "--goal",
    type=click.Choice(["ands", "depth"]),
    default="ands",
    help="Few AND gates (the default), or few layers of them.",
)


def netlist_output(command: F) -> F:
    """Adds where and how to write a netlist."""
    formats = click.Choice(["hushgate", "bristol", "bristol-old", "scd", "verilog"])
    about = "By default hushgate. `bristol` is Bristol Fashion."
    command = click.option("--format", type=formats, help=about)(command)
    about = "Compressed if .gz or .xz."
    return click.option("-o", "--output", required=True, metavar="OUT", help=about)(command)


def computing(command: F) -> F:
    """Adds the inputs, the ways to meet and the options."""
    return inputs(meeting(command))


def meeting(command: F) -> F:
    """Adds the ways to meet and the options."""
    for flag in reversed([*_MEETING, *_OPTIONS, as_json]):
        command = flag(command)
    return command


def session_options(command: F) -> F:
    """Adds the options alone, for a command with its own way to meet."""
    for flag in reversed(_OPTIONS):
        command = flag(command)
    return command


def options_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """The session's options among a command's flags, checked."""
    devices = list(given["device"])
    is_local = given.get("local", False)
    if not is_local and len(devices) > 1:
        raise InputError("a party has one --device")
    device = (devices if is_local else devices[0]) if devices else None
    options = {name: given[name] for name in _OPTION_NAMES}
    # Local parties' devices are checked once their number is known.
    _options.check(options if is_local else options | {"device": device})
    return options | {"device": device}


def count_parties(owners: Iterable[int | str | None], count: int | None) -> int:
    """`count`, which is -n; or as many parties as the inputs name, and at least two."""
    last = max((owner for owner in owners if isinstance(owner, int)), default=0)
    if count is not None and last >= max(count, 2):
        raise InputError(
            f"an input names party {last}, but -n {count} has parties 0 to {count - 1}"
        )
    return max(2, last + 1) if count is None else count


def split_inputs(texts: Sequence[str], is_local: bool) -> dict[int | str | None, dict[str, str]]:
    """Each owner's values, unread. The owner is a party, `PUBLIC`, or `None` for this party."""
    owners: dict[int | str | None, dict[str, str]] = {}
    for position, text in enumerate(texts, 1):
        # The text may be a private value, so a message quotes no more than a name.
        head, equals, value = text.partition("=")
        prefix, colon, name = head.rpartition(":")
        if not equals or not name:
            form = "PARTY:NAME=VALUE" if is_local else "NAME=VALUE"
            raise InputError(f"input {position} is not of the form -i {form}")
        is_party = prefix.isascii() and prefix.isdigit() and len(prefix) < 10
        if is_local and not is_party and prefix != PUBLIC:
            raise InputError(f"here an input names its owner, as in -i 0:{name}=VALUE")
        if not is_local and colon and prefix != PUBLIC:
            raise InputError(f"only with --local does an input name a party; write -i {name}=VALUE")
        own = owners.setdefault(int(prefix) if is_party else prefix or None, {})
        if name in own:
            raise InputError(f"input {head} is given twice")
        own[name] = value
    for owner, own in owners.items():
        for name in own.keys() & owners.get(PUBLIC, {}).keys() if owner != PUBLIC else ():
            raise InputError(f"input {name} is given as public and as private")
    return owners
