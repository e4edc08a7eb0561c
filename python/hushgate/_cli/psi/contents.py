"""What a reader makes of a file, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from hushgate._cli.psi.builds import UNKNOWN, Build
from hushgate.apps._keys import Keys
from hushgate.apps._sums import Decimals

Write: TypeAlias = Callable[[bytes], object]


@dataclass(frozen=True, repr=False, eq=False)
class Contents:
    """A file's keys, and the way back from them to its rows."""

    keys: Keys
    parts: int
    """The key's columns, which the peers learn; 0 for an empty file, which suits any number."""
    copy_rows: Callable[[NDArray[Any], Write, bool], int]
    """Writes the header and the rows of these keys, and if asked guards cells and counts them."""
    amounts: Decimals | None = None
    build: Build = UNKNOWN
    doubt: str = ""
    """A warning that is due if the first row may have matched."""
