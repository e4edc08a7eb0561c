"""`hushgate cluster psi`"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import click

from hushgate._cli import psi as alone
from hushgate._cli.cluster import workers
from hushgate._cli.launch import launch_on_files
from hushgate._cli.psi.request import Request
from hushgate._task import Program

_UNSHARDED = {"fewer_than": None, "method": "auto", "universe": None}


@click.command("psi", params=workers.borrowed(alone.command, but=list(_UNSHARDED)))
@workers.shard_size("Keys a shard: about a million, or for a figure a quarter of that.")
@click.option("--spill", metavar="FOLDER", help="For temporary files; by default the system's.")
@workers.choosing
def command(files: Sequence[str], outputs: Sequence[str], **given: Any) -> None:
    """Find the rows that two files have in common, as `hushgate psi` does, at any size."""
    workers.check(given)
    given |= _UNSHARDED
    if outputs and (
        given["counts"] or given["amount"] is not None or given["at_least"] is not None
    ):
        raise click.UsageError("--count, --sum and --at-least reveal no rows, so leave out -o")
    if len(files) > 2 or max(given["reveal_to"], default=0) > 1:
        raise click.UsageError("a job on clusters takes two parties, 0 and 1")
    if len(outputs) > max(len(files), 1):
        raise click.UsageError("give one -o for each file, or fewer")
    if given["local"]:
        files, outputs = ([*map(alone._for_children, paths)] for paths in (files, outputs))
    parties = range(len(files)) if given["local"] else None
    requests = [
        alone._request(given, files, outputs, index, parties) for index in range(len(files))
    ]
    launch_on_files(partial(_prepare, given, requests), files, given)


def _prepare(
    given: Mapping[str, Any], requests: list[Request], own: dict[str, str], _: dict[str, str]
) -> Program:
    from hushgate._cli.cluster.psi_party import prepare

    party = int(own.get("party", 0))
    return prepare(given, requests[party], party)
