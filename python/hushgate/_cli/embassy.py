"""`hushgate embassy`"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import asking, flags, output
from hushgate._errors import Error, InputError

if TYPE_CHECKING:
    from hushgate.serve import Embassy

_key = click.option("--key", metavar="FILE", help="Where the embassy's key is, if not in FOLDER.")


def _as_owner(is_required: bool = True) -> Callable[[flags.F], flags.F]:
    options = [
        click.option(
            "--embassy", required=is_required, metavar="FINGERPRINT", help="From `provision`."
        ),
        click.option("--identity", required=is_required, metavar="FILE", help="The owner's key."),
        click.option(
            "--wait", type=float, metavar="SECONDS", help="For the embassy to answer (10)."
        ),
        click.option("--timeout", type=float, metavar="SECONDS", help="For a silent embassy (30)."),
        click.option("--link", metavar="RATE,TRIP", help="Emulate a link, such as 200mbit,40ms."),
    ]

    def add(command: flags.F) -> flags.F:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _connect(address: str, given: Mapping[str, Any]) -> "Embassy":
    from hushgate.serve import Embassy

    own = {name: given[name] for name in ("identity", "wait", "timeout", "link")}
    embassy = Embassy(address, given["embassy"], **own)
    embassy._on_trouble = lambda cause: output.warn(f"the embassy is waiting: {cause}")
    return embassy


@click.group("embassy")
def command() -> None:
    """A client's delegate beside the server, so that only inputs and results cross the internet."""


@command.command()
@click.argument("folder")
@click.argument("address", metavar="HOST:PORT")
@click.option("--server", required=True, metavar="FINGERPRINT", help="Of the server at HOST:PORT.")
@click.option("--owner", required=True, metavar="FINGERPRINT", help="Or the owner's identity file.")
@_key
def provision(folder: str, address: str, server: str, owner: str, key: str | None) -> None:
    """Make an embassy in FOLDER while you hold its device, and print its fingerprint.

    It will obey only --owner, and ask only --server, which must admit that fingerprint.
    """
    from hushgate import _core
    from hushgate.serve._embassy.vault import Vault

    owner = _core.Identity(owner).fingerprint if os.path.exists(owner) else owner
    click.echo(Vault.provision(folder, key, owner, address, server).identity.fingerprint)


@command.command()
@click.argument("folder")
@click.option("--listen", required=True, metavar="HOST:PORT", help="For the owner.")
@click.option("--server-address", metavar="HOST:PORT", help="If the server has moved.")
@click.option("--prepare", multiple=True, metavar="NAME", help="Work ahead for it before any job.")
@_key
@flags.session_options
def run(folder: str, **given: Any) -> None:
    """Run the embassy in FOLDER, until SIGTERM, Ctrl-C or `wipe`."""
    from hushgate._cli import daemon
    from hushgate.serve._embassy.delegate import Delegate
    from hushgate.serve._embassy.vault import Vault

    vault, options = Vault(folder, given["key"]), flags.options_of(given)
    daemon.log_to_standard_error()
    signals = daemon.Signals()
    with Delegate(
        vault, given["listen"], given["server_address"], given["prepare"], options
    ) as delegate:
        signals.wait(delegate.stopping)


@command.command()
@click.argument("address", metavar="HOST:PORT")
@click.argument("name")
@_as_owner()
@asking.question_flags
@click.option("--fetch", "fetches", is_flag=True, help="Stay, and collect the result.")
@flags.as_json
def submit(address: str, name: str, fetches: bool, **given: Any) -> None:
    """Send the embassy a query of the service NAME, and print the job's id once it is stored."""
    if given["output"] is not None and not fetches:
        raise click.UsageError("-o goes with --fetch, or with `embassy fetch`")
    with output.warnings_as_lines(), _connect(address, given) as embassy:
        menu = embassy._menu()
        query = asking.Asking(name, menu.facts(name), given)
        job = embassy._submit(query.question(menu))
        if not fetches:
            click.echo(json.dumps({"job": job}) if given["as_json"] else job)
            return
        click.echo(f"The embassy has job {job}.", err=True)
        _collect(embassy, job, {**given, "keep": False}, "", query)


@command.command()
@click.argument("address", metavar="HOST:PORT")
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@_as_owner()
@asking.file_flags
@click.option("--keep", is_flag=True, help="Leave the results at the embassy.")
@flags.as_json
def fetch(address: str, jobs: Sequence[str], **given: Any) -> None:
    """Wait for these jobs' results, or collect all that are done. The embassy then forgets them.

    To get a set's matching rows, give its --data again, and -o.
    """
    if len(jobs) != 1 and (given["data"] or given["output"] is not None):
        raise click.UsageError("--data and -o go with one JOB")
    with output.warnings_as_lines(), _connect(address, given) as embassy:
        chosen, failures = jobs or embassy.status()["done"], []
        for job in chosen:
            try:
                _collect(embassy, job, given, "" if len(jobs) == 1 else f"{job}: ")
            except (Error, RuntimeError) as error:
                if embassy._line is None:
                    raise
                failures.append(error)
        if not chosen:
            click.echo("No job is done.", err=True)
    for failure in failures[:-1]:
        click.echo(f"error: {failure}", err=True)
    if failures:
        raise failures[-1]


def _collect(
    embassy: "Embassy",
    job: str,
    given: Mapping[str, Any],
    prefix: str,
    query: asking.Asking | None = None,
) -> None:
    """A result is forgotten only once it is printed, and written."""
    from hushgate.serve._embassy import jobs

    result = embassy._result(job)
    if "error" in result and not given["keep"]:
        embassy.forget(job)
    answer = jobs.answer_in(job, result)
    keeps = given["keep"]
    if query is None:
        query = asking.Asking(result["name"], result["facts"], given)
        if given["data"] or (given["output"] is not None and result["facts"]["kind"] == "set"):
            query.read()
        if (
            query.keys is not None
            and "keys" in result
            and jobs.hash_of(query.keys) != result["keys"]
        ):
            raise InputError(
                f"{given['data'][0]}, read so, has other keys than job {job} was given"
            )
        if "keys" in result and given["output"] is None and not keeps:
            keeps = True
            output.warn(f"job {job} is kept; for its rows, fetch it with --data FILE and -o OUT")
    shown = query.present(answer)
    if given["as_json"]:
        click.echo(output.dumps({"job": job, "result": shown, "stats": result["stats"]}))
    else:
        output.show(shown, prefix)
    if not keeps:
        embassy.forget(job)


@command.command()
@click.argument("address", metavar="HOST:PORT")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB...")
@_as_owner()
def forget(address: str, jobs: Sequence[str], **given: Any) -> None:
    """Remove these results, or withdraw these jobs."""
    with _connect(address, given) as embassy:
        embassy.forget(*jobs)


@command.command()
@click.argument("address", metavar="HOST:PORT")
@_as_owner()
@flags.as_json
def status(address: str, **given: Any) -> None:
    """List the jobs that wait and those that are done, and any trouble with the server."""
    with _connect(address, given) as embassy:
        found = embassy.status()
    if given["as_json"]:
        click.echo(output.dumps(found))
    else:
        output.show({name: value for name, value in found.items() if value is not None}, "")


@command.command()
@click.argument("target", metavar="HOST:PORT|FOLDER")
@_as_owner(is_required=False)
@_key
def wipe(target: str, **given: Any) -> None:
    """Destroy the embassy's key, and with it all its jobs, results and stock."""
    from hushgate.serve._embassy import vault

    if os.path.isdir(target):
        with vault.locked(target):
            vault.wipe(target, given["key"])
    elif given["embassy"] is None or given["identity"] is None:
        raise click.UsageError(
            f"{target} is no folder; for an address, give --embassy and --identity"
        )
    else:
        with _connect(target, given) as embassy:
            embassy.wipe()
    click.echo("The embassy's key is destroyed.", err=True)
