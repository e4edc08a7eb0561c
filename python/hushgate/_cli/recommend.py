"""`hushgate recommend`"""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output
from hushgate._cli.launch import launch_on_files
from hushgate._cli.ready import read_names
from hushgate._errors import InputError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._values.tables import Table

# The usual names of the user's column, the item's and the rating's.
_USUAL = [
    ("user", "customer", "member"),
    ("item", "movie", "film", "product", "book", "title"),
    ("rating", "score", "stars"),
]


@click.command("recommend")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--items", required=True, metavar="FILE", help="The public catalogue, one a line.")
@click.option("--top", type=int, default=10, metavar="N", help="Items for each user (10).")
@click.option("--columns", nargs=3, metavar="USER ITEM RATING", help="By name or number.")
@click.option("--skip-unknown", is_flag=True, help="Drop ratings of items not in the catalogue.")
@click.option("--pad-to", type=int, metavar="N", help="Show N in place of the number of users.")
@click.option("--factors", type=int, default=8, metavar="N", help="The model's rank (8).")
@click.option("--passes", type=int, default=3, metavar="N", help="Passes of training (3).")
@flags.meeting
def command(files: Sequence[str], **given: Any) -> None:
    """Recommend items to each party's users, from the ratings of all parties.

    Each party has rows of user, item and rating. It learns, for each of its own users, the best
    items that the user has not rated. The model stays secret, and so does who rated what.
    """
    launch_on_files(partial(_prepare, given), files, given)


def _prepare(given: dict[str, Any], own: dict[str, str], _: dict[str, str]) -> Program:
    from hushgate.apps.recommend import check_options, recommend_for, tabulate

    options = {name: given[name] for name in ("top", "factors", "passes")}
    check_options(**options)
    items = read_catalogue(given["items"])
    rows = read_ratings(own["file"], items, given["columns"], given["skip_unknown"])
    return partial(recommend_for, own=tabulate(rows, items, given["pad_to"]), **options)


def read_catalogue(target: str) -> list[str]:
    """From `FILE` or `FILE:COLUMN`. A repeated name counts once."""
    from hushgate._values.parsing import split_column

    path, column = split_column(os.fspath(target))
    names = _lines(path) if column is None else read_names(path, column)
    items = list(dict.fromkeys(filter(None, names)))
    if not items:
        raise InputError(f"{path} is empty; list the items in it, one a line")
    if column is None and _role(items[0]) == 1:
        output.warn(f"{path}: the first line is read as an item; if it is a header, add :COLUMN")
    return items


def _lines(path: str) -> list[str]:
    """Each line is a name, commas and all."""
    from hushgate._values.tables import read_text

    lines = [line.strip() for line in re.split("[\r\n]", read_text(path))]
    # A spreadsheet quotes a name that has a comma or a quote in it.
    quoted = re.compile(r'"((?:[^"]|"")*)"')
    return [m[1].replace('""', '"').strip() if (m := quoted.fullmatch(x)) else x for x in lines]


def read_ratings(
    path: str, items: list[str], columns: Sequence[str] | None, skips_unknown: bool
) -> list[tuple[str, str, Any]]:
    """Rows of user, item and rating."""
    from hushgate._values.cells import to_numbers
    from hushgate._values.tables import parse_table, read_text

    if not (text := read_text(path)).strip():
        output.warn(f"{path} is empty")
        return []
    table = parse_table(text, path, columns or ())
    user, item, rating = picked = list(map(table.find, columns)) if columns else _columns(table)
    if len(set(picked)) < 3:
        raise InputError("--columns takes three different columns")
    known, rows = set(items), []
    for i, value in enumerate(to_numbers(table, [rating])[0].tolist()):
        row = table.rows[i]
        for column in (user, item):
            if not row[column]:
                raise InputError(f"{table.place(i, column)}: the cell is empty; fill it in")
        if row[item] in known:
            rows.append((row[user], row[item], value))
        elif not skips_unknown:
            raise InputError(
                f"{table.place(i, item)}: the item is not in the catalogue; "
                "add it there, or drop such rows with --skip-unknown"
            )
    if skipped := len(table.rows) - len(rows):
        output.warn(f"{path}: {skipped:,} rating(s) of items not in the catalogue are dropped")
    return rows


def _columns(table: "Table") -> list[int]:
    """By their usual names. Of just three columns, the others are taken in order."""
    filled = [i for i in range(table.width) if any(row[i] for row in table.rows or [table.header])]
    roles = [_role(name) for name in table.header]
    found = [[i for i, role in enumerate(roles) if role == wanted] for wanted in range(3)]
    rest = [i for i in filled if not roles or roles[i] is None]
    if len(filled) == 3:
        found = [columns or [rest.pop(0)] if columns or rest else [] for columns in found]
    if any(len(columns) != 1 for columns in found):
        raise InputError(
            f"{table.path}: say which columns to read, with --columns USER ITEM RATING.\n"
            f"{table.listing()}"
        )
    return [columns[0] for columns in found]


def _role(name: str) -> int | None:
    word = re.sub(r"[\W_]*(id|name)$", "", name.casefold())
    return next((role for role, words in enumerate(_USUAL) if word in words), None)
