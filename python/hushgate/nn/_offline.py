"""Products with weights that are made before the input is known (COINN 7.5.2, after Slalom).

The client draws a uniform `U` for a layer's input `X`, and the parties share `W U`. Later the owner
is shown `X - U`, and adds its product with `W` in the clear. All is modulo the accumulator's range,
where `U` hides `X` perfectly as long as it serves once.
"""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushgate._array import steps
from hushgate._array.clear import Shape
from hushgate._array.dtypes import DType
from hushgate._array.secret import SecretArray
from hushgate._session import Session
from hushgate.nn._simulation import wrapped

OWNER, CLIENT = 0, 1


@dataclass
class Prepared:
    """One layer's masks for some samples, and their product with its weights."""

    masks: SecretArray
    product: SecretArray

    @classmethod
    def make(
        cls, s: Session, shape: Shape, ty: DType, multiply: Callable[[Any], Any]
    ) -> "Prepared":
        """`multiply` gives the layer's product, in `ty`, for a batch of `shape`."""
        values = None
        if s.party == CLIENT:
            words = np.frombuffer(secrets.token_bytes(8 * math.prod(shape)), np.int64)
            values = wrapped(words, ty.bits).reshape(shape)
        masks = s.input(values, CLIENT, ty, shape)
        return cls(masks, multiply(masks))

    def take(self, count: int) -> "Prepared":
        """Splits off the first samples."""
        taken = Prepared(self.masks[:count], self.product[:count])
        self.masks, self.product = self.masks[count:], self.product[count:]
        return taken

    def finish(self, s: Session, x: SecretArray, multiply: Callable[[Any], Any]) -> SecretArray:
        """The layer's product for `x`."""
        ty = self.masks._type
        masked = s.reveal(steps.apply("subtract", ty, x, self.masks), to=OWNER)
        return steps.apply("add", ty, multiply(s.input(masked, OWNER, ty, x.shape)), self.product)
