"""What to synthesise, checked before any tool sees it."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from hushgate._errors import InputError

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

GOALS = ("ands", "depth")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_LITERAL = re.compile(r"-?(\d[\d_]*)?'[sS]?([bB][01_]+|[oO][0-7_]+|[dD][\d_]+|[hH][\da-fA-F_]+)")
_REAL = re.compile(r"-?\d+\.\d+([eE][-+]?\d+)?")
_VHDL_SUFFIXES = (".vhd", ".vhdl")


@dataclass(frozen=True)
class Request:
    files: list[Path]
    top: str | None = None
    parameters: dict[str, int | str] = field(default_factory=dict)
    includes: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    goal: str = "ands"

    @property
    def is_vhdl(self) -> bool:
        return self.files[0].suffix.lower() in _VHDL_SUFFIXES


def checked(
    files: Paths,
    top: str | None,
    parameters: Mapping[str, int | str] | None,
    includes: Paths,
    defines: Mapping[str, int | str] | None,
    goal: str,
) -> Request:
    request = Request(
        _paths(files),
        None if top is None else _name("top", top),
        _values("parameter", parameters),
        _paths(includes),
        {name: _macro(value) for name, value in _values("define", defines).items()},
        goal,
    )
    if not request.files:
        raise InputError("no file is given")
    if goal not in GOALS:
        raise InputError(f"there is no goal {goal!r}; there are {', '.join(GOALS)}")
    for path in request.files:
        try:
            path.open("rb").close()
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
        if (path.suffix.lower() in _VHDL_SUFFIXES) != request.is_vhdl:
            raise InputError(f"{request.files[0]} and {path} mix VHDL and Verilog; use one of them")
    for path in request.includes:
        if not path.is_dir():
            raise InputError(f"{path} is not a folder")
    if request.is_vhdl and (request.includes or request.defines):
        raise InputError("VHDL has no includes or defines; give generics as parameters")
    return request


def is_number(text: str) -> bool:
    """Whether it is a Verilog literal with a base, or a real."""
    return bool(_LITERAL.fullmatch(text) or _REAL.fullmatch(text))


def _paths(paths: Paths) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(dict.fromkeys(map(Path, listed)))


def _name(what: str, name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f"{what} {name!r} is not a name: use letters, digits and _")
    return name


def _values(what: str, given: Mapping[str, object] | None) -> dict[str, int | str]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what}s are a dict from name to value")
    values: dict[str, int | str] = {}
    for name, value in (given or {}).items():
        _name(what, name)
        if isinstance(value, bool) or (isinstance(value, str) and value.isprintable()):
            values[name] = value
        elif isinstance(value, numbers.Integral):
            values[name] = int(value)
        else:
            raise InputError(f"{what} {name} takes a whole number or one line of text")
    return values


def _macro(value: int | str) -> str:
    return value if isinstance(value, str) else str(int(value))
