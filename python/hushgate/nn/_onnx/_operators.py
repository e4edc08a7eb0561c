"""The table of operators that may meet the input, and what each one's converter is given."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from onnx import NodeProto

from hushgate._array.clear import Array
from hushgate.nn._onnx._builder import Builder, Tensor, Value, require


@dataclass
class Call:
    """One node of the model, with the values of its inputs."""

    op: str
    #: The opset in which the operator took the form that the model uses.
    version: int
    inputs: list[Value | None]
    #: With the specification's defaults.
    attributes: dict[str, Any]
    outputs: int
    #: The nodes that read its first output.
    readers: list[NodeProto]

    @property
    def x(self) -> Tensor:
        """The first input, of an operator for which only that one may depend on the model's."""
        first = self.inputs[0]
        assert isinstance(first, Tensor)
        return first

    @property
    def values(self) -> list[Value]:
        """The inputs that are present."""
        return [one for one in self.inputs if one is not None]

    def constant(self, index: int, attribute: str = "") -> Any:
        """An input, or the attribute that it was in older opsets, as an array; otherwise None."""
        if attribute in self.attributes:
            return np.asarray(self.attributes[attribute])
        return self.inputs[index] if index < len(self.inputs) else None

    def integers(self, index: int, attribute: str = "") -> list[int]:
        """Likewise, as a list, which is empty if there is none."""
        values: Array | None = self.constant(index, attribute)
        if values is None:
            return []
        require(values.size <= 1 << 16, "one of its lists is too long")
        return [int(one) for one in values.ravel()]


Converter: TypeAlias = Callable[[Builder, Call], Tensor | Sequence[Tensor]]
_Converter = TypeVar("_Converter", bound=Converter)


class Operator(NamedTuple):
    convert: Converter
    #: The inputs that may depend on the model's.
    varying: Container[int]


ANY = range(1 << 31)
OPERATORS: dict[str, Operator] = {}


def operator(*names: str, varying: Container[int] = (0,)) -> Callable[[_Converter], _Converter]:
    """Enters a converter in `OPERATORS`."""

    def register(convert: _Converter) -> _Converter:
        OPERATORS.update(dict.fromkeys(names, Operator(convert, varying)))
        return convert

    return register


def axis_of(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that does not."""
    require(-rank <= axis < rank, f"a tensor of {rank} dimensions has no axis {axis}")
    return axis % rank


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    result = [axis_of(axis, rank) for axis in axes]
    require(len(set(result)) == len(result), "it names an axis twice")
    return result
