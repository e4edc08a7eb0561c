"""What the flags ask of one party."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is `None` is told from the file."""

    on: tuple[str, ...] = ()
    amount: str | None = None
    """The column to be summed."""
    normalize: tuple[str, ...] = ()
    trim_alleles: bool = False
    header: bool | int | None = None
    """Whether the first row is the header, or the header's line."""
    delimiter: str | None = None
    """Empty for one key a line."""
    encoding: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """All the columns that are wanted."""
        return self.on if self.amount is None else (*self.on, self.amount)


@dataclass(frozen=True)
class Request:
    """One party's call."""

    file: str
    reading: Reading
    output: str | None
    raw: bool
    is_local: bool
    universe: str | None
    sums: bool
    choices: dict[str, Any]
    """Further keywords for `apps.psi`."""
    spared: tuple[str, ...]
    """Every input of the command, none of which may be overwritten."""
    earlier_outputs: tuple[str, ...]
    """Those of the local parties before this one."""
