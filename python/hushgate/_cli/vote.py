"""`hushgate vote`"""

import csv
import json
from collections.abc import Mapping
from typing import Any

import click

from hushgate._cli import flags
from hushgate._cli.ready import launch_application, read_names
from hushgate._errors import InputError


@click.command("vote")
@click.option(
    "--candidates", required=True, metavar="A,B,C", help="Their names, or @FILE with one a line."
)
@click.option("--tally", is_flag=True, help="Also reveal each candidate's votes.")
@flags.computing
def command(candidates: str, tally: bool, **given: Any) -> None:
    """Hold a secret ballot.

    Each party gives -i vote=NAME. All learn the winner; a tie goes to the first in the list.
    """
    if candidates.startswith("@"):
        names = _lines(candidates)
    else:
        try:
            names = next(csv.reader([candidates], skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(
                '--candidates takes A,B,C; write a name with a comma as "B, C"'
            ) from None
    launch_application(
        "vote", [["vote"]], given, {"candidates": names, "tally": tally}, _read_names
    )


def _read_names(texts: Mapping[str, str]) -> dict[str, object]:
    """A name stays text, even `007` or `true`."""
    names: dict[str, object] = {}
    for key, text in texts.items():
        lines = _lines(text) if text.startswith("@") else [text]
        if len(lines) == 2 and lines[0].casefold() == key:  # A header.
            del lines[0]
        if len(lines) != 1:
            raise InputError(f"{text[1:]} must hold one name; pick a table's column with :COLUMN")
        names[key] = lines[0]
    return names


def _lines(target: str) -> list[str]:
    """The lines of @FILE, without the quotes that a spreadsheet or JSON puts round a name."""
    from hushgate._values.parsing import split_column
    from hushgate._values.tables import read_text

    path, column = split_column(target[1:])
    if column is not None:
        return read_names(path, column)
    lines = filter(None, map(str.strip, read_text(path).splitlines()))
    return [_unquoted(line, path.lower().endswith(".json")) for line in lines]


def _unquoted(line: str, is_json: bool) -> str:
    if len(line) < 2 or line[0] != '"' or line[-1] != '"':
        return line
    try:
        return str(json.loads(line)) if is_json else line[1:-1].replace('""', '"')
    except ValueError:
        return line
