"""`hushgate tinygarble`: the flags of TinyGarble and of TinyGarble2, which clash."""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from hushgate._cli import output
from hushgate._cli.tinygarble import meeting
from hushgate._cli.tinygarble.meeting import ALICE, BOB

_COUNT = click.IntRange(min=1)
_MODES = ("consecutive", "separated_clock", "last_clock")
# Click would quote a stray word, which may be a private value.
_SETTINGS = {"allow_extra_args": True}


class _Either(click.Command):
    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        make = _second.make_context if "--v2" in args else super().make_context
        context = make(info_name, args, parent, **extra)
        if context.args:
            raise click.UsageError("a value has no flag before it", context)
        return context


@click.command("tinygarble", cls=_Either, context_settings=_SETTINGS)
@click.option("-a", "--alice", is_flag=True, help="Be the garbler, who listens.")
@click.option("-b", "--bob", is_flag=True, help="Be the evaluator, who connects.")
@click.option("-i", "--scd_file", metavar="FILE", help="By default a 32-bit Hamming distance.")
@click.option("--init", multiple=True, metavar="HEX|FILE", help="This party's init.")
@click.option("--input", multiple=True, metavar="HEX|FILE", help="Its input; cycle 0 is lowest.")
@click.option("--p_init", metavar="HEX|FILE", help="The public init.")
@click.option("--p_input", metavar="HEX|FILE", help="The public input.")
@click.option("-c", "--clock_cycles", type=_COUNT, default=1, metavar="N", help="By default 1.")
@click.option(
    "-t",
    "--terminate_period",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Reveal `terminate` every N cycles, and stop once it is 1.",
)
@click.option("--output_mask", default="0", metavar="HEX", help="1 is Alice's bit, 0 is Bob's.")
@click.option(
    "--output_mode",
    type=click.Choice(["0", "1", "2", *_MODES]),
    default="0",
    metavar="MODE",
    help="0 or consecutive, 1 or separated_clock, 2 or last_clock.",
)
@click.option("--disable_OT", is_flag=True, hidden=True)
@click.option("--dump_directory", hidden=True)
@click.option("--low_mem_foot", "--log2std", "--error2std", is_flag=True, hidden=True)
@click.option("--v2", is_flag=True, help="Take TinyGarble2's flags; see --v2 --help.")
@click.option("--party", metavar="NAME", help="Which member of --parties this is.")
@meeting.add_flags
def command(alice: bool, bob: bool, **given: Any) -> None:
    """Run a netlist with TinyGarble's flags. Both ends run Hushgate."""
    from hushgate._cli.tinygarble import first

    if given["disable_ot"]:
        raise click.UsageError(
            "--disable_OT is refused: without oblivious transfer, Bob's input is not private"
        )
    if given["dump_directory"]:
        raise click.UsageError("--dump_directory is refused: labels and keys never go to a file")
    if alice + bob + given["local"] != 1:
        raise click.UsageError("give one of --alice and --bob, or --local to run both")
    mode = given["output_mode"]
    call = first.Call(
        given["scd_file"],
        given["p_init"],
        given["p_input"],
        given["clock_cycles"],
        given["terminate_period"],
        given["output_mask"],
        first.Mode(_MODES.index(mode) if mode in _MODES else int(mode)),
    )
    role = ALICE if alice else BOB
    outcomes = meeting.play(partial(first.prepare, call), role, ("init", "input"), given)
    output.report(outcomes, given["as_json"])


@click.command("tinygarble", context_settings=_SETTINGS)
@click.option("--v2", is_flag=True, hidden=True)
@click.option(
    "-k",
    "--party",
    "number",
    type=click.IntRange(1, 2),
    default=1,
    metavar="N",
    help="1 (default) garbles and listens; 2 evaluates, and gets the result.",
)
@click.option("-n", "--netlist", metavar="FILE", help="By default an 8-bit adder.")
@click.option("-i", "--input", multiple=True, metavar="HEX", help="Cycle 0 is lowest.")
@click.option("-j", "--init", multiple=True, metavar="HEX", help="Repetition 0 is lowest.")
@click.option("-c", "--cycles", type=_COUNT, default=1, metavar="N", help="In each repetition.")
@click.option("-r", "--repeat", type=_COUNT, default=1, metavar="N", help="Repetitions.")
@click.option(
    "-m",
    "--output_mode",
    type=click.IntRange(0, 3),
    default=0,
    metavar="MODE",
    help="Reveal 0: every cycle, 1: each repetition's last. 2 and 3 pass the same on, unrevealed.",
)
@click.option("-f", "--file", multiple=True, metavar="FILE", help="A chain of netlists.")
@click.option("-b", "--batch_size", type=int, hidden=True)
@click.option("--sh", is_flag=True, help="The semi-honest protocol, not `malicious`.")
@click.option("--oo", is_flag=True, help="One line: the result, then measurements.")
@meeting.add_flags
def _second(number: int, **given: Any) -> None:
    """Run netlists with TinyGarble2's flags. Both ends run Hushgate."""
    from hushgate._cli.tinygarble import second

    if given["protocol"] not in (None, "malicious") and not given["sh"]:
        raise click.UsageError(
            "TinyGarble2's default is the protocol `malicious`; for another, "
            "add --sh if both parties are trusted to follow it"
        )
    if given["protocol"] == "malicious" and given["sh"]:
        raise click.UsageError("--sh is semi-honest, so it does not go with --protocol malicious")
    if not given["sh"]:
        given["protocol"] = "malicious"
    call = second.Call(given["netlist"], given["cycles"], given["repeat"], given["output_mode"])
    private = ("init", "input", "file")
    outcomes = meeting.play(
        partial(second.prepare, call), number - 1, private, given | {"party": None}
    )
    if not given["local"] and not given["as_json"]:
        text = second.report(outcomes[0], is_chain=bool(given["file"]), is_terse=given["oo"])
        outcomes = [replace(outcomes[0], result=text)]
    output.report(outcomes, given["as_json"])
