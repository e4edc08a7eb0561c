"""`hushgate knn`"""

from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application


@click.command("knn")
@click.option("-k", type=click.IntRange(1), required=True, metavar="K", help="How many to find.")
@click.option(
    "--metric",
    type=click.Choice(["taxicab", "euclidean", "hamming"]),
    default="taxicab",
    help="By default taxicab. hamming counts the bits in which whole numbers differ.",
)
@click.option("--decimals", type=int, metavar="N", help="Places kept of a coordinate (6).")
@click.option("--bits", type=int, metavar="N", help="Of a coordinate (56; for hamming 64).")
@flags.computing
def command(k: int, metric: str, decimals: int | None, bits: int | None, **given: Any) -> None:
    """Find the points that are nearest to a query.

    Party 1 gives -i query=[X,Y,...], and each other party -i points=@FILE, one point a row.
    Party 1 alone learns the indices, from 0 and nearest first.
    """
    choices = {"k": k, "metric": metric, "decimals": decimals, "bits": bits}
    launch_application("knn", [["points"], ["query"], ["points"]], given, choices)
