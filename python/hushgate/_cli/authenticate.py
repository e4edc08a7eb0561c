"""`hushgate authenticate`"""

import os
import re
from collections.abc import Mapping
from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application
from hushgate._cli.run import read_values
from hushgate._errors import InputError


@click.command("authenticate")
@click.option(
    "--threshold", type=int, required=True, metavar="T", help="Accept if under T bits differ."
)
@click.option("--bits", type=int, metavar="N", help="A response's length; by default up to 1,024.")
@click.option("--sets", is_flag=True, help="Responses are sets of integers, compared by MinHash.")
@flags.computing
def command(threshold: int, bits: int | None, sets: bool, **given: Any) -> None:
    """Prove to each other that two noisy secrets are close.

    Both parties give -i response=0xHEX or a list of bits, and learn only whether it is accepted.
    The protocol is always `malicious`.
    """
    if given["protocol"] not in (None, "auto", "malicious"):
        raise click.UsageError("authenticate always runs under `malicious`; leave out --protocol")
    choices = {"threshold": threshold, "bits": bits, "sets": sets}
    read = read_values if sets else _read_bit_strings
    launch_application(
        "authenticate", [["response"]], given | {"protocol": "malicious"}, choices, read
    )


def _read_bit_strings(texts: Mapping[str, str]) -> dict[str, object]:
    """Refuses `01101001`, which would otherwise be read as a decimal number."""
    from hushgate._values.tables import read_text

    values = read_values(texts)
    for name, text in texts.items():
        if isinstance(values[name], int):
            path = os.path.expanduser(text[1:])
            written = read_text(path) if text.startswith("@") and os.path.isfile(path) else text
            if "x" not in written.lower() and re.fullmatch("[01]{4,}", str(values[name])):
                raise InputError(
                    f"input {name}: these digits may be bits or a number; "
                    "write bits as a list, [0,1,1,0], and a number in hex, with 0x"
                )
    return values
