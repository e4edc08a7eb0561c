"""`hushgate query`"""

import json
import os
from typing import Any

import click

from hushgate._cli import asking, flags, output
from hushgate._errors import InputError
from hushgate._task import Outcome, peak_rss_bytes

_INPUT_SECONDS = 600.0


@click.command("query")
@click.argument("address", metavar="HOST:PORT")
@click.argument("name", required=False)
@click.option("--server", required=True, metavar="FINGERPRINT", help="From its operator.")
@click.option(
    "--identity", metavar="FILE", help="This client's key, unless the server takes anyone."
)
@asking.question_flags
@click.option(
    "--prepare",
    is_flag=True,
    help="Work ahead, and only then wait for the files or pipes of the input.",
)
@click.option(
    "--pool", metavar="DIR", help="This client's half of a stock; a query spends one lot."
)
@click.option(
    "--stock", type=click.IntRange(1), metavar="N", help="With no NAME, add N lots to it."
)
@click.option("--lot-size", default="128MB", metavar="SIZE", help="Of each, on both sides (128MB).")
@flags.session_options
@flags.as_json
def command(address: str, name: str | None, **given: Any) -> None:
    """Ask a server's service NAME, as party 1. With no NAME, list the services."""
    from hushgate._cli.infer import wait_for
    from hushgate._programs import own_exit_codes
    from hushgate._stats import Stats
    from hushgate.serve import Client

    if given["stock"] is not None and (name is not None or given["pool"] is None):
        raise click.UsageError("--stock goes with --pool DIR, and with no NAME")
    if given["stock"] is None and not os.path.isdir(given["pool"] or "."):
        raise InputError(f"there is no pool in {given['pool']}; --stock N makes one")
    own = {"identity": given["identity"], "pool": given["pool"], **flags.options_of(given)}
    with output.warnings_as_lines(), Client(address, given["server"], **own) as client:
        if given["stock"] is not None:
            client.stock(given["stock"], given["lot_size"])
            click.echo(f"Added {given['stock']:,} lot(s) to {given['pool']}.", err=True)
            return
        if name is None:
            lines = (f"{name}: {kind}" for name, kind in client.services.items())
            click.echo(json.dumps(client.services) if given["as_json"] else "\n".join(lines))
            return
        query = asking.Asking(name, client._menu.facts(name), given)
        if given["prepare"]:
            query.check_complete()
            has_work = client.prepare(name, output="logits" if given["logits"] else "label")
            done = "Prepared" if has_work else f"{name} has no work to do ahead"
            click.echo(f"{done}; now reading the input.", err=True)
            wait_for(query.paths(), given["wait"] or _INPUT_SECONDS)
        answer = None
        with own_exit_codes():
            answer = client._ask(query.question(client._menu))
        # The server sees nothing of what becomes of the answer.
        client.close()
        result = query.present(answer)
    output.report(
        [Outcome(1, result, Stats(client.stats, peak_rss_bytes=peak_rss_bytes()))], given["as_json"]
    )
