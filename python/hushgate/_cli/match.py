"""`hushgate match`"""

from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application


@click.command("match")
@flags.computing
def command(**given: Any) -> None:
    """Find a stable matching between two sides.

    Of 2n parties the first n propose. Each gives -i ranking=[...], with the other side's numbers
    0 to n-1, best first, and learns only the number of its own partner.
    """
    launch_application("match", [["ranking"]], given, {})
