"""A party's columns for a join: their public types, and their bits packed into one number a key."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hushgate._array import clear, dtypes, steps
from hushgate._array.clear import Array
from hushgate._array.dtypes import MAX_BITS, DType
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._session import MAX_DIMENSIONS, Session
from hushgate.apps._choices import exchange
from hushgate.apps._keys import Keys
from hushgate.apps._sets import Bytes

DUPLICATES = ("refuse", "first", "last", "sum")


class Column(NamedTuple):
    """What is public of a column, in JSON's types."""

    #: `None` for an array that was given alone.
    name: str | None
    dtype: str
    #: Of one row.
    shape: list[int]

    @property
    def bits(self) -> int:
        """In one row."""
        return dtypes.parse(self.dtype).bits * math.prod(self.shape)


def bits(layout: list[Column]) -> int:
    """In one row of all the columns."""
    return sum(column.bits for column in layout)


def declared(types: Sequence[Any], parties: int) -> list[list[Column]]:
    """Each party's columns, from the argument `types`."""
    if not isinstance(types, list | tuple) or len(types) != parties:
        raise InputError(f"`types` is a list with an entry for each of the {parties} parties")

    def column(name: str | None, entry: Any) -> Column:
        dtype, shape = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, ())
        lengths = np.ravel(shape).tolist()
        if not _is_shape(lengths):
            raise InputError("in `types`, a row's shape has whole lengths of 1 or more")
        return Column(name, dtypes.parse(dtype).name, lengths)

    # By name, since dicts that differ only in order are equal.
    layouts = [[column(*item) for item in sorted(_named(entry).items())] for entry in types]
    _check_width(layouts)
    return layouts


def hear(s: Session, own: list[Column]) -> list[list[Column]]:
    """Each party's columns, as it announces them."""
    layouts = [[Column(*column) for column in heard] for heard in exchange(s, own, _is_layout)]
    if s._engine.resists_cheating and layouts[1 - s.party]:
        warn(
            f"the joined values have dtypes and shapes by party {1 - s.party}'s choice, "
            "which can change what is computed; give `types`"
        )
    _check_width(layouts)
    return layouts


def pack(
    values: Any, layout: list[Column] | None, keys: Keys, duplicates: str
) -> tuple[list[Column], Bytes]:
    """This party's columns, which must fit `layout` if it is given, and their bits by key."""
    arrays = {name: clear.to_array(x, _title(name)) for name, x in _named(values).items()}
    if layout is None:
        layout = [
            Column(name, clear.natural_type(x).name, list(x.shape[1:]))
            for name, x in arrays.items()
        ]
    elif arrays.keys() != {column.name for column in layout}:
        raise InputError(
            f"`types` declares {_listed([column.name for column in layout])} for this party, "
            f"but it has {_listed(list(arrays))}"
        )
    _check_width([layout])
    fields = [np.empty((len(keys.digests), 0), np.uint8)]
    for name, dtype, shape in layout:
        ty, array, expected = dtypes.parse(dtype), arrays[name], (len(keys.groups), *shape)
        if not _is_shape(shape):
            raise InputError(f"the rows of {_title(name)} are empty")
        if array.shape != expected and (array.size or len(keys.groups)):
            raise InputError(
                f"{_title(name)} has the shape {array.shape}, but one row a key makes {expected}"
            )
        raw = clear.fit(array.reshape(expected), ty, _title(name))
        fields.append(_bits_of(_by_key(raw, ty, keys, duplicates, _title(name)), ty))
    return layout, np.packbits(np.hstack(fields), 1, "little")


def unpack(payloads: Any, matched: Any, layout: list[Column]) -> Any:
    """The columns in the secret `payloads`, in their owner's form, and zero where not `matched`."""
    columns, start = {}, 0
    for column in layout:
        ty, shape = dtypes.parse(column.dtype), (len(matched), *column.shape)
        elements = steps.regroup(payloads >> start, column.bits, ty, shape)
        is_kept = matched.reshape(-1, *[1] * len(column.shape))
        columns[column.name] = steps.apply("select", ty, is_kept, elements, 0)
        start += column.bits
    return columns.get(None, columns or None)


def _by_key(raw: Array, ty: DType, keys: Keys, duplicates: str, title: str) -> Array:
    rows = np.flatnonzero(keys.groups >= 0)[:: -1 if duplicates == "last" else 1]
    picked = rows[np.unique(keys.groups[rows], return_index=True)[1]]
    if len(picked) < len(rows) and duplicates == "refuse":
        raise InputError(
            f"element [{np.setdiff1d(rows, picked)[0]}] of the keys repeats an earlier one; "
            'say which values count, with `duplicates="first"`, "last" or "sum"'
        )
    if len(picked) == len(rows) or duplicates != "sum":
        return raw[picked]
    # Floats add up in float64, and all else exactly.
    terms = clear.decode(raw, ty).astype(float) if ty.kind == "f" else raw.astype(object)
    totals, rest = terms[picked], np.setdiff1d(rows, picked)
    np.add.at(totals, keys.groups[rest], terms[rest])
    try:
        return clear.fit(totals, ty if ty.kind == "f" else ty.raw, title)
    except InputError:
        raise InputError(f"in {title}, the sum of one key's rows does not fit {ty}") from None


def _bits_of(raw: Array, ty: DType) -> Bytes:
    length = ty.raw.numpy.itemsize if ty.bits <= 64 else -(-ty.bits // 8)
    elements = np.frombuffer(clear.to_bytes(raw, ty), np.uint8).reshape(-1, length)
    width = ty.bits * math.prod(raw.shape[1:])
    return np.unpackbits(elements, 1, ty.bits, "little").reshape(len(raw), width)


def _named(values: Any) -> dict[str | None, Any]:
    if isinstance(values, Mapping):
        names = list(values)
    elif hasattr(values, "columns"):
        # Arrow's tables keep their names apart from their columns; data frames do not.
        names = list(getattr(values, "column_names", values.columns))
    else:
        return {} if values is None else {None: values}
    if not all(isinstance(name, str) for name in names):
        raise InputError("the names of columns must be text")
    return {name: values[name] for name in names}


def _title(name: str | None) -> str:
    return "`values`" if name is None else f"the column {name!r}"


def _listed(names: list[str | None]) -> str:
    if names in ([], [None]):
        return "one array" if names else "no values"
    return f"the columns {', '.join(map(repr, names))}"


def _check_width(layouts: list[list[Column]]) -> None:
    if sum(map(bits, layouts)) >= MAX_BITS:
        raise InputError(f"a joined row may have at most {MAX_BITS - 1:,} bits of values")


def _is_shape(lengths: Any) -> bool:
    is_short = isinstance(lengths, list) and len(lengths) < MAX_DIMENSIONS
    return is_short and all(type(length) is int and length >= 1 for length in lengths)


def _is_layout(heard: Any) -> bool:
    columns = [Column(*column) for column in heard]
    names = [column.name for column in columns]
    are_named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    are_typed = all(dtypes.parse_name(dtype) and _is_shape(shape) for _, dtype, shape in columns)
    return are_typed and (are_named or names == [None])
