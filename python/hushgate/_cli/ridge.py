"""`hushgate ridge`"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from hushgate._cli import flags, output
from hushgate._cli.launch import launch_on_files
from hushgate._errors import InputError
from hushgate._task import Program


@click.command("ridge")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--alpha", type=float, default=1.0, metavar="A", help="The penalty (1), or 0.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out; repeatable.")
@flags.meeting
def command(
    files: Sequence[str], target: str, alpha: float, ignore: Sequence[str], **given: Any
) -> None:
    """Fit a ridge regression to the rows of all parties.

    Each party has a table with the same columns, in any order. All learn the coefficients and the
    intercept of scikit-learn's `Ridge`, and nothing else of the rows, not even their number.
    """
    launch_on_files(partial(_prepare, target, alpha, ignore, given["as_json"]), files, given)


def _prepare(
    target: str, alpha: float, ignore: Sequence[str], as_json: bool, own: dict[str, str], _: object
) -> Program:
    from hushgate.apps.ridge import check, ridge

    columns, name = read_columns(own["file"], target, ignore)
    fit = partial(ridge, table=check(columns, name, alpha), target=name, alpha=alpha)
    return fit if as_json else lambda s: output.shortened(fit(s))


def read_columns(path: str, target: str, ignore: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The columns by name, and the target's name. Without a header, names are numbers from 1."""
    from hushgate._values.cells import to_numbers
    from hushgate._values.tables import read_table

    table = read_table(path, [target])
    names = table.header or [str(i + 1) for i in range(table.width)]
    goal, left_out = table.find(target), set()
    for column in ignore:
        try:
            left_out.add(table.find(column))
        except InputError as error:
            # It may be meant for another party's file.
            output.warn(f"--ignore: {str(error).partition('; pick one')[0]}")
    if goal in left_out:
        raise InputError("the target cannot be ignored")
    picked: dict[str, int] = {}
    for i, name in enumerate(names):
        if i in left_out or not (name or i == goal or any(row[i] for row in table.rows)):
            continue
        if not name or name in picked:
            flaw = "the name of an earlier one" if name else "no name, and may be a row index"
            raise InputError(f"{path}: column {i + 1} has {flaw}; name it, or --ignore {i + 1}")
        picked[name] = i
    try:
        vectors = to_numbers(table, list(picked.values()))
    except InputError as error:
        cure = "; --ignore leaves a column out" * str(error).endswith("must be numbers")
        raise InputError(f"{error}{cure}") from None
    return dict(zip(picked, vectors, strict=True)), names[goal]
