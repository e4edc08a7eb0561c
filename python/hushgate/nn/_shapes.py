"""The shape that each step of a program makes, if its operands and options are sound."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hushgate._array.clear import Shape

if TYPE_CHECKING:
    from hushgate.nn._program import Step

#: Two numbers of this width add up within a machine word.
MAX_BITS = 62
_MAX_DIMENSIONS = 8
_MAX_LENGTH = 1 << 27
_MAX_TABLE = 1 << 16

_RULES: dict[str, Callable[..., Shape]] = {}


class Flaw(Exception):
    """What is wrong with a step."""


def result_shape(op: str, operands: Sequence["Step"], options: dict[str, Any]) -> Shape:
    """Raises `Flaw` for a step that cannot run."""
    _require(op in _RULES, "this version has no such operation")
    try:
        shape = _RULES[op](*operands, **options)
    except TypeError:
        raise Flaw("its inputs or options are not those of its operation") from None
    _require(len(shape) <= _MAX_DIMENSIONS, f"a tensor has at most {_MAX_DIMENSIONS} dimensions")
    _require(0 not in shape, "its result is empty")
    return shape


def footprint(step: "Step", operands: Sequence["Step"]) -> int:
    """The elements of the largest array that a sound step reads or makes, for one sample.

    A layer's weights and a lookup's table serve all samples, and count among the products instead.
    """
    sizes = [step.size, *(one.size for one in operands)]
    match step.op:
        case "conv":
            return max(step.size, math.prod(_padded(operands[0], step.options["padding"])))
        case "dense":
            return max(sizes[:2])
        case "matmul":
            a, b = (one.shape for one in operands)
            return max(step.size, math.prod(step.shape[:-2]) * a[-1] * max(a[-2], b[-1]))
        case "lookup":
            return step.size
    return max(sizes)


def _rule(*ops: str) -> Callable[[Callable[..., Shape]], Callable[..., Shape]]:
    def register(rule: Callable[..., Shape]) -> Callable[..., Shape]:
        _RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def _require(holds: object, flaw: str) -> None:
    if not holds:
        raise Flaw(flaw)


def _whole(name: str, value: Any, least: int, most: int) -> int:
    is_sound = type(value) is int and least <= value <= most
    _require(is_sound, f"`{name}` takes whole numbers from {least} to {most}")
    return int(value)


def _list(name: str, values: Any, least: int, count: int | None = None) -> Shape:
    is_sound = isinstance(values, list) and count in (None, len(values))
    _require(
        is_sound and len(values) <= _MAX_DIMENSIONS, f"`{name}` is no list of the right length"
    )
    return tuple(_whole(name, value, least, _MAX_LENGTH) for value in values)


def _pairs(name: str, values: Any, count: int) -> list[Shape]:
    _require(
        isinstance(values, list) and len(values) == count, f"`{name}` has a pair for each axis"
    )
    return [_list(name, pair, 0, 2) for pair in values]


def _broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Flaw("the shapes of its inputs do not go together") from None


def _padded(x: "Step", padding: Any) -> Shape:
    edges = [(0, 0), *_pairs("padding", padding, 2)]
    return tuple(size + sum(edge) for size, edge in zip(x.shape, edges, strict=True))


def _replaced(x: "Step", axis: Any, lengths: Shape) -> Shape:
    _whole("axis", axis, 0, len(x.shape) - 1)
    return (*x.shape[:axis], *lengths, *x.shape[axis + 1 :])


@_rule("input", "weights")
def _secret(*, shape: Any, bits: Any, signed: Any) -> Shape:
    _whole("bits", bits, 1, MAX_BITS - (signed is not True))
    _require(isinstance(signed, bool), "`signed` is true or false")
    return _list("shape", shape, 1)


@_rule("constant")
def _constant(*, shape: Any, values: Any) -> Shape:
    lengths, end = _list("shape", shape, 1), 1 << MAX_BITS - 1
    _require(
        isinstance(values, list) and len(values) == math.prod(lengths), "its values do not fit"
    )
    _require(all(type(one) is int and -end <= one < end for one in values), "a value is too wide")
    return lengths


@_rule("conv")
def _conv(
    x: "Step", w: "Step", /, *, stride: Any, padding: Any, dilation: Any, groups: Any, bits: Any
) -> Shape:
    _whole("bits", bits, 2, MAX_BITS)
    _whole("groups", groups, 1, _MAX_LENGTH)
    is_sound = len(x.shape) == 3 and len(w.shape) == 4 and not w.varies
    is_sound = is_sound and x.shape[0] == groups * w.shape[1] and not w.shape[0] % groups
    _require(is_sound, "its kernels do not suit its images")
    strides, gaps = _list("stride", stride, 1, 2), _list("dilation", dilation, 1, 2)
    axes = zip(_padded(x, padding)[1:], w.shape[2:], strides, gaps, strict=True)
    return (w.shape[0], *(max(0, (n - (k - 1) * gap - 1) // step + 1) for n, k, step, gap in axes))


@_rule("dense")
def _dense(x: "Step", w: "Step", /, *, bits: Any) -> Shape:
    _whole("bits", bits, 2, MAX_BITS)
    is_sound = len(w.shape) == 2 and x.shape[-1:] == w.shape[:1] and not w.varies
    _require(is_sound, "its weights do not suit its input")
    return (*x.shape[:-1], w.shape[1])


@_rule("matmul")
def _matmul(a: "Step", b: "Step", /, *, bits: Any) -> Shape:
    _whole("bits", bits, 2, MAX_BITS)
    is_sound = min(len(a.shape), len(b.shape)) >= 2 and a.shape[-1] == b.shape[-2]
    _require(is_sound, "the shapes of its inputs do not go together")
    stack = _broadcast(a.shape[:-2], b.shape[:-2])
    return (*stack, a.shape[-2], b.shape[-1])


@_rule("add", "subtract", "multiply", "floor_divide")
def _arithmetic(a: "Step", b: "Step", /, *, bits: Any) -> Shape:
    _whole("bits", bits, 2, MAX_BITS)
    return _broadcast(a.shape, b.shape)


@_rule("shift_right")
def _shift(x: "Step", /, *, amount: Any) -> Shape:
    _whole("amount", amount, 0, MAX_BITS)
    return x.shape


@_rule("maximum", "minimum", "less")
def _order(a: "Step", b: "Step", /) -> Shape:
    return _broadcast(a.shape, b.shape)


@_rule("select")
def _select(condition: "Step", yes: "Step", no: "Step", /) -> Shape:
    return _broadcast(condition.shape, yes.shape, no.shape)


@_rule("lookup")
def _lookup(table: "Step", indices: "Step", /) -> Shape:
    is_sound = table.op == "constant" and len(table.shape) == 1 and table.size <= _MAX_TABLE
    _require(is_sound, f"its table is a constant vector of at most {_MAX_TABLE:,} entries")
    return indices.shape


@_rule("sum")
def _sum(x: "Step", /, *, axis: Any, bits: Any) -> Shape:
    _whole("bits", bits, 2, MAX_BITS)
    return _replaced(x, axis, ())


@_rule("max", "argmax")
def _greatest(x: "Step", /, *, axis: Any) -> Shape:
    return _replaced(x, axis, ())


@_rule("reshape")
def _reshape(x: "Step", /, *, shape: Any) -> Shape:
    lengths = _list("shape", shape, 1)
    _require(math.prod(lengths) == x.size, "it changes the number of elements")
    return lengths


@_rule("transpose")
def _transpose(x: "Step", /, *, axes: Any) -> Shape:
    order = _list("axes", axes, 0)
    _require(sorted(order) == list(range(len(x.shape))), "`axes` does not name each axis once")
    return tuple(x.shape[axis] for axis in order)


@_rule("take")
def _take(x: "Step", indices: "Step", /, *, axis: Any) -> Shape:
    shape = _replaced(x, axis, indices.shape)
    _require(indices.op == "constant", "its indices are constants")
    values = indices.options["values"]
    _require(min(values) >= 0 and max(values) < x.shape[axis], "an index is outside its axis")
    return shape


@_rule("pad")
def _pad(x: "Step", /, *, widths: Any) -> Shape:
    edges = _pairs("widths", widths, len(x.shape))
    return tuple(size + sum(edge) for size, edge in zip(x.shape, edges, strict=True))


@_rule("concatenate")
def _concatenate(first: "Step", /, *others: "Step", axis: Any) -> Shape:
    rest = _replaced(first, axis, ())
    is_sound = all(
        len(x.shape) == len(first.shape) and _replaced(x, axis, ()) == rest for x in others
    )
    _require(is_sound, "the shapes of its inputs do not go together")
    return _replaced(first, axis, (sum(x.shape[axis] for x in (first, *others)),))
