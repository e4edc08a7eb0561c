"""`hushgate cluster`"""

import click

from hushgate._cli.cluster import infer, map, psi


@click.group("cluster", commands=[infer.command, map.command, psi.command])
def command() -> None:
    """Spread a job over each party's Dask cluster. For semi-honest parties only."""
