"""From a party's keys, which are text, to the digests that set intersection compares."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from hushgate import _core
from hushgate._caller import warn
from hushgate._errors import InputError

NORMALIZATIONS = ("nfc", "nfkc", "casefold", "trim")
#: What the core makes of keys: digests, groups, and each oddity's count and first place.
Hashed: TypeAlias = tuple[bytes, bytes, dict[str, tuple[int, int]]]

# Two texts are equal when composed exactly if they are equal when decomposed.
_SYNONYMS = {"nfd": "nfc", "nfkd": "nfkc"}
_BATCH = 1 << 16
_ODDITIES = {
    "blank": "blank key(s) match nothing",
    "padded": "key(s) have spaces round them, which count unless keys are normalised by `trim`",
    "capitals": "address(es) have capitals, which count unless keys are normalised by `casefold`",
    "placeholder": "key(s) such as NULL, N/A or Total are text, and match their like",
    "multiline": "key(s) run over several lines, perhaps between stray quotes",
    "rounded": "key(s) look like 1.23457E+15, as a spreadsheet rounds long numbers",
    "short": "row(s) have too few cells, and the last are taken as blank",
    "header": "row(s) repeat the header, and are skipped",
    "untrimmed": "record(s) spell an allele with spare bases, which count without --trim-alleles",
}


@dataclass(frozen=True, repr=False, eq=False)
class Keys:
    """One party's keys, row by row."""

    digests: NDArray[np.uint8]
    """16 bytes of BLAKE3 for each distinct key, in order of first row."""
    groups: NDArray[np.int32]
    """Each row's index into `digests`, or -1 if its key is blank."""
    normalize: tuple[str, ...]
    """What was done to the text, spelt so that the parties can compare it."""
    facts: dict[str, Any]
    """What else the parties must have alike. None of it depends on a key."""
    parts: int = 1
    """The longest key's parts, which the peers learn. An empty list passes for one of single
    values. An empty file has 0, which suits any number."""
    is_file: bool = False
    """Whether `parts` is the number of a file's columns, and so holds for every key."""

    @classmethod
    def of(cls, values: Any, normalize: str | Iterable[str] = ()) -> "Keys":
        """Keys from text, bytes, integers, or tuples or rows of them.

        An integer is its decimal text, and text is its UTF-8. Bytes are not normalised. `None`, NaN
        and text of nothing but spaces are blank, and so is a tuple with a blank part.
        """
        steps = canonical(normalize)
        hasher = _core.KeyHasher(steps, False)
        shape: Any = getattr(values, "shape", ())
        parts = max(shape[1], 1) if len(shape) == 2 else 1
        for batch in _batches(values):
            hasher.add_values(batch, _spell)
            if any(issubclass(kind, tuple | list) for kind in set(map(type, batch))):
                parts = max(parts, *(len(key) for key in batch if isinstance(key, tuple | list)))
        keys = cls.from_core(hasher.finish(), steps, lambda index: f"key {index}")
        return replace(keys, parts=parts)

    @classmethod
    def from_core(
        cls, hashed: Hashed, steps: tuple[str, ...], place: Callable[[int], str], kind: str = "text"
    ) -> "Keys":
        """Also warns of each oddity. `place` says where the first of them is."""
        digests, groups, oddities = hashed
        for name, (count, first) in sorted(oddities.items()):
            is_site = name == "blank" and kind != "text"
            what = "record(s) have no variant, and match nothing" if is_site else _ODDITIES[name]
            warn(f"{count:,} {what}; the first is {place(first)}")
        rows = np.frombuffer(digests, np.uint8).reshape(-1, 16)
        return cls(rows, np.frombuffer(groups, np.int32), steps, {"keys": kind})


def canonical(normalize: str | Iterable[str]) -> tuple[str, ...]:
    """The steps of normalisation, in one spelling for each effect."""
    names = [normalize] if isinstance(normalize, str) else normalize or ()
    words = {word.strip().lower() for name in names for word in str(name).split(",")} - {""}
    steps = {_SYNONYMS.get(word, word) for word in words}
    if unknown := steps.difference(NORMALIZATIONS):
        raise InputError(
            f"normalize has no step {min(unknown)!r}; choose from {', '.join(NORMALIZATIONS)}"
        )
    if "nfkc" in steps:
        steps.discard("nfc")
    return tuple(step for step in NORMALIZATIONS if step in steps)


def _batches(values: Any) -> Iterable[list[Any]]:
    """Between batches Python sees Ctrl-C, and an array never becomes one huge list."""
    if hasattr(values, "itertuples"):
        values = values.itertuples(index=False, name=None)
    elif hasattr(values, "to_pylist"):
        values = values.to_pylist()
    elif hasattr(values, "dtype") and not isinstance(values, np.ndarray | np.generic):
        # As an array of numbers, a column of integers with a gap would be rounded to floats.
        values = values.to_list() if hasattr(values, "to_list") else np.asarray(values)
    if isinstance(values, str | bytes | Mapping) or not np.iterable(values):
        raise InputError("the keys are a list, an array or a column, with one key for each row")
    if isinstance(values, np.ndarray):
        if values.ndim > 2 or values.dtype.kind in "mM":
            raise InputError("an array of keys holds text or integers, in one or two dimensions")
        is_narrow = values.dtype.kind == "f" and values.itemsize < 8
        parts = (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))
        # As Python's floats, narrow ones would pass for more exact than they are.
        return ([*map(_row, part)] if is_narrow else part.tolist() for part in parts)
    items = iter(values)
    return iter(lambda: list(islice(items, _BATCH)), [])


def _row(item: Any) -> Any:
    return tuple(item) if item.ndim else item


def _spell(part: Any, index: int) -> str | bytes:
    """A part of a key that is not `str`, `bytes` or a small `int`."""
    if part is None or type(part).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(part, bytearray | memoryview):
        return bytes(part)
    if isinstance(part, UUID):
        return str(part)
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return str(Decimal(int(part)))
    if isinstance(part, float | np.floating):
        if np.isnan(part):
            return ""
        # This is what pandas makes of a column of integers that has a gap.
        if float(part).is_integer() and abs(float(part)) < 2 << np.finfo(type(part)).nmant:
            return str(int(part))
        raise InputError(f"key {index} is a float, which may have been rounded; read keys as text")
    raise InputError(
        f"key {index} is of type {type(part).__name__}; give text, bytes, integers or tuples"
    )
