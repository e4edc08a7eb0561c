"""`hushgate cost`"""

import json
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate import _core, _options
from hushgate._cli import flags, output, run
from hushgate._errors import InputError
from hushgate._files import replacing

if TYPE_CHECKING:
    from hushgate._cost.rehearsal import Rehearsal
    from hushgate._cost.report import Speeds

_LINK = "1gbit,1ms"


@click.command("cost")
@click.argument("program", metavar="PROGRAM.py")
@flags.inputs
@click.option("-n", "count", type=int, metavar="N", help="The number of parties.")
@click.option("--link", metavar="RATE,TRIP", help=f"For the time ({_LINK}), and for the plan.")
@click.option(
    "--protocol",
    type=click.Choice(["auto", "yao", "malicious", "gmw", "bmr"]),
    help="As for `run`.",
)
@click.option("--network", metavar="NAME", help="As for `run`.")
@click.option("--memory", metavar="SIZE", help="As for `run`.")
@click.option("--local", is_flag=True, hidden=True, expose_value=False)
@click.option("--html", metavar="FILE", help="Also write a page with the source as a heat map.")
@flags.as_json
def command(
    program: str,
    inputs: tuple[str, ...],
    count: int | None,
    link: str | None,
    html: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show what each line of a program costs, and who learns what.

    It runs the program here, several times, on sample inputs for every party: -i PARTY:NAME=VALUE.
    """
    from hushgate._cost.page import page
    from hushgate._cost.rehearsal import rehearse
    from hushgate._cost.report import Report, printable

    owners = flags.split_inputs(inputs, is_local=True)
    count = flags.count_parties(owners, count)
    planned = _options.check({**options, "link": link})
    planned.check_parties(count)
    options["protocol"], network = planned.choices()
    if options["protocol"] == "auto":
        options["_assumed_link"] = link
    elif network == "slow":
        options["network"] = network
    if (
        html is not None
        and os.path.exists(html)
        and os.path.exists(program)
        and os.path.samefile(html, program)
    ):
        raise InputError("--html names the program itself; give another file")
    with output.warnings_as_lines():
        *private, public = (
            run.read_values(owners.get(owner, {})) for owner in (*range(count), flags.PUBLIC)
        )
        rehearsal = rehearse(partial(run.load, program), private, public, options)
    report = Report(program, rehearsal, _speeds(link or _LINK, rehearsal))
    if rehearsal.failure is not None:
        for line, text in report.warnings():
            output.warn(printable(f"{report.place(line)}: {text}"))
        raise rehearsal.failure
    click.echo(json.dumps(report.data()) if as_json else report.text())
    if html is not None:
        _write(html, page(report))


def _speeds(link: str, rehearsal: "Rehearsal") -> "Speeds":
    from hushgate._cost.report import Speeds

    options = _options.check({"link": link})
    if rehearsal.protocol == "auto":
        return Speeds(None, *options.link)
    if rehearsal.protocol == "yao":
        and_gates, seconds = _core.garble(options, 2)
    else:
        stats = rehearsal.records[0].stats
        and_gates, seconds = stats.get("and_gates") or 1, stats.get("seconds") or 1
    return Speeds(and_gates / seconds, *options.link)


def _write(path: str, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
