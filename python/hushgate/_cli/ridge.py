"""`hushgate ridge`"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output
from hushgate._cli.launch import launch_on_files
from hushgate._errors import InputError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._values.tables import Table

Columns = tuple[dict[str, Any], str]


@click.command("ridge")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--alpha", type=float, default=1.0, metavar="A", help="The penalty (1), or 0.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out; repeatable.")
@click.option("--skip-missing", is_flag=True, help="Leave out rows with an empty cell or NA.")
@flags.meeting
def command(
    files: Sequence[str],
    target: str,
    alpha: float,
    ignore: Sequence[str],
    skip_missing: bool,
    **given: Any,
) -> None:
    """Fit a ridge regression to the rows of all parties.

    Each party has a table with the same columns, in any order. All learn the coefficients and the
    intercept of scikit-learn's `Ridge`, and nothing else of the rows, not even their number.
    """
    read = partial(read_columns, target=target, ignore=ignore, skip_missing=skip_missing)
    launch_on_files(partial(_prepare, read, alpha, given["as_json"]), files, given)


def _prepare(
    read: Callable[[str], Columns], alpha: float, as_json: bool, own: dict[str, str], _: object
) -> Program:
    from hushgate.apps.ridge import check, ridge

    columns, name = read(own["file"])
    fit = partial(ridge, table=check(columns, name, alpha), target=name, alpha=alpha)
    return fit if as_json else lambda s: output.shortened(fit(s))


def read_columns(
    path: str, target: str, ignore: Sequence[str], skip_missing: bool = False
) -> Columns:
    """The columns by name, and the target's name. Without a header, names are numbers from 1."""
    from hushgate._values.cells import MissingValue, to_numbers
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
    if skip_missing:
        table = _complete_rows(table, list(picked.values()))
    try:
        vectors = to_numbers(table, list(picked.values()))
    except MissingValue as error:
        raise InputError(f"{error}.\n--skip-missing leaves out all such rows.") from None
    except InputError as error:
        cure = "; --ignore leaves a column out" * str(error).endswith("must be numbers")
        raise InputError(f"{error}{cure}") from None
    return dict(zip(picked, vectors, strict=True)), names[goal]


def _complete_rows(table: "Table", columns: Sequence[int]) -> "Table":
    from hushgate._values.tables import is_missing

    has_gap = [any(is_missing(row[i]) for i in columns) for row in table.rows]
    if not any(has_gap):
        return table
    if all(has_gap):
        raise InputError(f"{table.path}: every row has a missing value; --ignore a column")
    output.warn(
        f"{table.path}: {sum(has_gap):,} of {len(has_gap):,} row(s) have a missing value, and are "
        f"left out; the first is line {table.lines[has_gap.index(True)]}"
    )
    kept = [i for i, is_left_out in enumerate(has_gap) if not is_left_out]
    return replace(table, rows=[table.rows[i] for i in kept], lines=[table.lines[i] for i in kept])
