"""A table with a sample in each row, perhaps beside a label and a row's name or number."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._values.cells import to_numbers
from hushgate._values.tables import Table, is_value, parse_table
from hushgate.nn._architecture import Preprocessing

#: A column of such a name is never a feature.
LABEL_NAMES = ("label", "labels", "target")
# These may be features, so they are set aside only if there are too many columns.
_LABEL = re.compile(r"y|class|digit|category|outcome|species", re.IGNORECASE)
_INDEX = re.compile(r"|#|no\.?|row|index|(.*[\W_])?id|unnamed: 0", re.IGNORECASE)

# What `numpy.savetxt` writes by default. `1 234` may be one number, and so does not count.
_SPACED = re.compile(r"(?![-+]?\d{1,3}(?: \d{3})+(?:\.\d+)?$)[-+.\deE]+(?: +[-+.\deE]+)+")


def table_of(text: str, path: str, names: Sequence[str]) -> Table:
    """As `parse_table`, and also what NumPy and pandas write for an array, which has no names."""
    first = re.search(r"(?<![^\r\n])[ \t]*([^#\s][^\r\n]*)", text)
    if first and _SPACED.fullmatch(first[1].rstrip()):
        lines = map(str.strip, re.split(r"\r\n?|\n", text))
        text = "\n".join("" if line.startswith("#") else "\t".join(line.split()) for line in lines)
    table = parse_table(text, path, names)
    numbered = ("", *map(str, range(table.width - 1)))
    if not table.header and table.width > 1 and table.rows[0] == numbered:
        return replace(table, header=numbered, rows=table.rows[1:], lines=table.lines[1:])
    return table


def _as_floats(table: Table, columns: list[int]) -> dict[int, Array]:
    """All of them, so that a failure does not depend on which a model takes."""
    try:
        vectors = to_numbers(table, columns)
    except InputError as error:
        # Samples take no `@FILE:COLUMN`.
        advice = "If the header is on this line or a later one, remove the lines above it."
        raise InputError(re.sub(r"(?<=\n).*@FILE:COLUMN.*", advice, str(error))) from None
    floats = {}
    for i, vector in zip(columns, vectors, strict=True):
        try:
            floats[i] = vector.astype(np.float64)
        except OverflowError:
            raise InputError(f"{table.path}, column {i + 1}: a number is too large") from None
    return floats


class Rows:
    """Which columns are features may show only beside the model's shape."""

    def __init__(self, text: str, path: str, label_column: str | None) -> None:
        self.name = path
        names = LABEL_NAMES if label_column is None else [label_column, *LABEL_NAMES]
        table = self._table = table_of(text, path, names)
        if not table.rows:
            raise InputError(f"{path} has a header but no samples; put them in it, one a row")
        self._names = table.header or ("?",) * table.width
        named = [i for i, name in enumerate(self._names) if name.lower() in LABEL_NAMES]
        if label_column is not None:
            named = [table.find(label_column)]
        elif len(named) > 1:
            raise InputError(f"{path}: several columns may be the labels; {_HOW_TO_PICK}")
        self._label = named[0] if named else None
        others = [i for i in range(table.width) if i != self._label]
        numeric = [i for i in others if any(is_value(row[i]) for row in table.rows)]
        if not numeric:
            raise InputError(f"{path} holds no numbers; give .npy, .npz, CSV or image files")
        rest = set(others).difference(numeric)
        self._text = [i for i in sorted(rest) if any(row[i] for row in table.rows)]
        self._numbers = _as_floats(table, numeric)

    @property
    def own_shape(self) -> Shape:
        """A flat row."""
        return (len(self._numbers),)

    def fit(
        self, shape: Shape, preprocessing: Preprocessing, classes: int | None
    ) -> tuple[Array, Array | None]:
        """The samples, and the labels as text."""
        size, label, features = math.prod(shape), self._label, list(self._numbers)
        if size < len(features) and _INDEX.fullmatch(self._names[features[0]]):
            del features[0]
        elif size < len(features):
            features = [i for i in features if self._names[i].lower() != "id"]
        if label is None:
            spare = [*self._text, *features * (size < len(features))]
            named = [i for i in spare if _LABEL.fullmatch(self._names[i])]
            if len(named) == 1:
                label = named[0]
            elif len(features) == size + 1:
                label = self._guess_label(features, classes)
        features = [i for i in features if i != label]
        if len(features) < size and (texts := [i for i in self._text if i != label]):
            raise InputError(
                f"{self._table.place(0, texts[0])}: the column is text, which leaves "
                f"{len(features):,} numbers a row, but the model takes {shape}"
            )
        x = np.stack([self._numbers[i] for i in features], axis=1)
        return x, None if label is None else np.array([row[label] for row in self._table.rows])

    def _guess_label(self, features: list[int], classes: int | None) -> int:
        """The first column or the last, if only one of them looks like labels below `classes`."""

        def could_be(values: Array) -> bool:
            return bool(((values >= 0) & (values < classes) & (values % 1 == 0)).all())

        ends = [] if classes is None else [features[0], features[-1]]
        ends = [i for i in ends if could_be(self._numbers[i])]
        if len(ends) == 2:
            # An image's corner is often 0 throughout.
            ends = [i for i in ends if self._numbers[i].any()]
        if len(ends) != 1:
            raise InputError(
                f"{self.name}: a row has {len(features):,} numbers, but the model takes "
                f"{len(features) - 1:,}.\nIf one is the label, {_HOW_TO_PICK}."
            )
        warn(f"{self.name}: column {ends[0] + 1} is read as the labels; if not, {_HOW_TO_PICK}")
        return ends[0]


_HOW_TO_PICK = "name that column `label`, or give --label-column"
