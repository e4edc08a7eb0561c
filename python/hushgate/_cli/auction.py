"""`hushgate auction`"""

import os
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application
from hushgate._cli.run import read_values


@click.command("auction")
@click.option("--second-price", is_flag=True, help="The winner pays the best other bid.")
@flags.computing
def command(second_price: bool, **given: Any) -> None:
    """Hold a sealed-bid auction.

    Each party gives -i bid=AMOUNT. All learn the winner's party number and the price.
    """
    launch_application("auction", [["bid"]], given, {"second_price": second_price}, _read_bid)


def _read_bid(texts: Mapping[str, str]) -> dict[str, object]:
    """A plain decimal keeps all its digits. As floats, two different bids could tie."""
    from hushgate._values.tables import read_text

    values, text = read_values(texts), texts["bid"]
    if isinstance(values["bid"], float):
        path = os.path.expanduser(text[1:])
        word = read_text(path) if text.startswith("@") and os.path.isfile(path) else text
        if re.fullmatch(r"[0-9]*\.[0-9]*", word.strip()):
            values["bid"] = Decimal(word)
    return values
