"""`hushgate portfolio`"""

import math
import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output
from hushgate._cli.launch import launch
from hushgate._cli.ready import SIDES, invited_party
from hushgate._errors import InputError
from hushgate._task import Program
from hushgate._values.tables import Table, is_name, is_value, read_table

if TYPE_CHECKING:
    from hushgate._session import Session

_OWNERS = {"covariance": 0, "weights": 1}


@click.command("portfolio")
@flags.computing
def command(**given: Any) -> None:
    """Find the risk of party 1's portfolio under party 0's covariance matrix.

    Party 0 gives -i covariance=@FILE, and party 1 -i weights=@FILE. Party 1 alone learns
    `risk`, which is w @ cov @ w. Where both files name the assets, they are matched by name.
    """
    launch(partial(_prepare, given["as_json"], invited_party(given)), given)


def _prepare(
    as_json: bool, party: int | None, private: dict[str, str], public: dict[str, str]
) -> Program:
    from hushgate.apps.portfolio import check_covariance, check_weights

    if party is not None and (own := list(_OWNERS)[party]) not in public | private:
        raise InputError(f"party {party}{SIDES[party]} must give -i {own}=VALUE")
    inputs: dict[str, Any] = {}
    for name, text in (public | private).items():
        if name not in _OWNERS:
            raise InputError(f"there is no input {name!r}; give covariance or weights")
        try:
            if name == "weights":
                inputs[name] = check_weights(read_weights(text))
            else:
                matrix, inputs["assets"] = read_covariance(text)
                inputs[name] = check_covariance(matrix, inputs["assets"])
                _warn_of_asymmetry(inputs[name])
        except InputError as error:
            raise InputError(f"input {name}: {error}") from None
    return partial(_run, inputs, list(private), as_json)


def _run(inputs: dict[str, Any], private: list[str], as_json: bool, s: "Session") -> Any:
    from hushgate.apps.portfolio import portfolio

    for name in private:
        if _OWNERS[name] != s.party:
            raise InputError(f"this is party {s.party}, but party {_OWNERS[name]} gives the {name}")
    result = portfolio(s, **inputs)
    if result is not None and math.isnan(result["risk"]):
        # Party 0 must see an ordinary end.
        s.close()
        raise InputError("there is no risk for an asset that the covariance lacks")
    return result if as_json else output.shortened(result)


def read_covariance(text: str) -> tuple[Any, list[str] | None]:
    """The matrix, and the names in its header or its column of labels."""
    import numpy as np

    from hushgate._values.cells import to_numbers
    from hushgate._values.parsing import parse_value

    if (table := _table_of(text)) is None:
        value = parse_value(text)
        return np.reshape(value, (1, 1)) if np.size(value) == 1 else value, None  # type: ignore
    filled = _filled(table)
    # With a row or a column too many, the labels are not what is wrong.
    has_text = any(is_name(row[i]) for row in table.rows[:1] for i in filled[:1])
    picked, labels = _labelled(table, has_labels=has_text or len(filled) == len(table.rows) + 1)
    names = [table.header[i] for i in picked] if table.header else labels
    matrix = np.column_stack(to_numbers(table, picked))
    if not (names and labels):
        return matrix, names
    across, down = names, labels
    if sorted(across) != sorted(down):
        across, down = ([name.casefold() for name in side] for side in (names, labels))
    columns = {name: column for column, name in enumerate(across)}
    if sorted(columns) != sorted(down):
        raise InputError(f"{table.path}: the header and the labels must each name every asset once")
    return matrix[:, [columns[name] for name in down]], labels


def read_weights(text: str) -> Any:
    """A vector; or a dict, from rows of name and weight or from one row under a header."""
    import numpy as np

    from hushgate._values.cells import to_numbers
    from hushgate._values.parsing import parse_value

    if (table := _table_of(text)) is None:
        value = parse_value(text)
        return value if isinstance(value, dict) else np.atleast_1d(np.squeeze(value))  # type: ignore
    if table.rows[:1] == [("", "0")]:  # The header that pandas gives a series with no name.
        table = replace(table, rows=table.rows[1:], lines=table.lines[1:])
    filled = _filled(table)
    is_row = len(table.rows) == 1 and all(is_value(table.rows[0][i]) for i in filled)
    if not table.rows or (len(filled) > 2 and not is_row):
        raise InputError(f"{table.path}: give a column of weights, or rows of a name and a weight")
    picked, names = _labelled(table, has_labels=len(filled) == 2 and not is_row)
    weights = np.concatenate(to_numbers(table, picked))
    if table.header and len(picked) > 1:
        names = [table.header[i] for i in picked]
    if names is None:
        return weights
    held: dict[str, Any] = {}
    for place, (name, weight) in enumerate(zip(names, weights, strict=True)):
        if name in held:
            where = table.place(0, picked[place]) if is_row else table.place(place, picked[0])
            raise InputError(f"{where}: the asset is named twice; add its weights up")
        held[name] = weight
    return held


def _table_of(text: str) -> Table | None:
    """The table, if the value is a whole CSV file. It may have names, which an array may not."""
    from hushgate._values.parsing import split_column

    path, column = split_column(text[1:]) if text.startswith("@") else ("", None)
    is_table = column is None and os.path.splitext(path)[1].lower() in (".csv", ".tsv")
    return read_table(path) if is_table else None


def _filled(table: Table) -> list[int]:
    """The columns, without an empty margin."""
    return [i for i in range(table.width) if any(row[i] for row in table.rows or [table.header])]


def _labelled(table: Table, has_labels: bool) -> tuple[list[int], list[str] | None]:
    """The columns of numbers, and the rows' labels."""
    filled = _filled(table)
    if not has_labels or len(filled) < 2:
        return filled, None
    # Labels that look like numbers come first.
    first = next((i for i in filled if not any(is_value(row[i]) for row in table.rows)), filled[0])
    labels = [row[first] for row in table.rows]
    if "" in labels:
        raise InputError(f"{table.place(labels.index(''), first)}: the asset has no name")
    return [i for i in filled if i != first], labels


def _warn_of_asymmetry(matrix: Any) -> None:
    deviations = abs(matrix.diagonal()) ** 0.5
    if (abs(matrix / 2 - matrix.T / 2) > 1e-3 * deviations[:, None] * deviations).any():
        output.warn("the covariance is not symmetric; both of its triangles count")
