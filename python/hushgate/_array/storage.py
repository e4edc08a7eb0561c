"""What an array shares with its views."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from hushgate import _core
from hushgate._array.clear import Array, Shape
from hushgate._caller import user_line
from hushgate._errors import InputError

#: A whole array, its elements at some positions, or one public value.
Operand: TypeAlias = _core.Secret | tuple[_core.Secret, bytes] | int

MAX_ELEMENTS = 1 << 30
#: The core's limit on the live bits of one array.
MAX_ARRAY_BITS = 1 << 30


class Storage:
    """The core's arrays are flat and never change, so a write puts a new one in this place."""

    def __init__(
        self, engine: _core.Session, secret: _core.Secret, known: Array | None = None
    ) -> None:
        self.engine, self.secret = engine, secret
        #: The raw elements, while every party knows them.
        self.known = known
        self.scalar_reads = 0
        self.is_written = False
        #: Hears of each write, and may refuse it.
        self.on_write: Callable[[_core.Secret], None] | None = None

    def replace(self, secret: _core.Secret) -> None:
        """Takes the result of a write."""
        if self.on_write is not None:
            self.on_write(secret)
        self.secret, self.known, self.is_written = secret, None, True

    @cached_property
    def positions(self) -> Array:
        """Every view's positions are a NumPy view of these, so NumPy decides what is shared."""
        return np.arange(len(self.secret), dtype=np.uint32)


def annotate(engine: _core.Session, *shapes: object) -> _core.Session:
    """Gives the next step the user's line, and what the parties must have alike about it."""
    engine.annotate(*user_line(), repr(shapes))
    return engine


def checked_size(shape: Shape, bits: int = 1) -> int:
    """Refuses a shape before anything is allocated for it. An element has at least `bits`."""
    if (size := math.prod(shape)) > MAX_ELEMENTS:
        raise InputError(
            f"the shape {shape} is over the limit of {MAX_ELEMENTS:,} elements in one array; "
            "work in pieces"
        )
    if size * bits > MAX_ARRAY_BITS:
        raise InputError(
            f"{size:,} values of {bits:,} bits are over the limit of {MAX_ARRAY_BITS:,} bits in "
            "one array; work in pieces"
        )
    return size
