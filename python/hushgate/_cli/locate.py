"""`hushgate locate`"""

from collections.abc import Mapping
from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application
from hushgate._cli.run import read_values


@click.command("locate")
@click.option("--decimals", type=int, default=3, metavar="N", help="Places kept of a length (3).")
@click.option("--min-area", type=float, metavar="AREA", help="Of the three cars' triangle.")
@click.option("--verifier", is_flag=True, help="Party 4 learns the position, and party 0 does not.")
@click.option("--pairwise", is_flag=True, help="Less private: each helper gives its own distance.")
@click.option(
    "--pair-addresses",
    metavar="HOST:PORT,HOST:PORT",
    help="With --pairwise, where parties 1 and 2 listen for the other helpers.",
)
@flags.computing
def command(pair_addresses: str | None, **given: Any) -> None:
    """Find a lost car's position, with three cars' help.

    Party 0 gives -i distances=[A,B,C], and parties 1 to 3 each -i position=[X,Y]. Party 0 alone
    learns its position, which is null if the circles do not cross.
    """
    choices = {name: given.pop(name) for name in ("decimals", "min_area", "verifier", "pairwise")}
    if given["listen"] is not None or given["connect"] is not None:
        raise click.UsageError("locate takes four parties, so meet with --parties or --local")
    if pair_addresses is not None:
        if not choices["pairwise"]:
            raise click.UsageError("--pair-addresses goes with --pairwise")
        choices["pair_addresses"] = [address.strip() for address in pair_addresses.split(",")]
    elif choices["pairwise"] and given["parties"] is not None:
        raise click.UsageError("in a group, --pairwise needs --pair-addresses")
    if given["local"] and given["count"] is None:
        given["count"] = 4 + choices["verifier"]
    lost, helper = (
        ([], ["position", "distance"]) if choices["pairwise"] else (["distances"], ["position"])
    )
    launch_application("locate", [lost, helper, helper, helper, []], given, choices, _get_ready)


def _get_ready(texts: Mapping[str, str]) -> dict[str, object]:
    from hushgate.apps._circles import trace_all

    trace_all()
    return read_values(texts)
