"""`hushgate keygen`"""

import click

from hushgate import _core


@click.command("keygen")
@click.argument("path", metavar="FILE")
def command(path: str) -> None:
    """Write a new identity, and print its fingerprint for the parties file."""
    click.echo(_core.keygen(path))
