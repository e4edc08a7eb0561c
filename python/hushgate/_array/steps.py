"""The core's few word-level steps, with shapes. Every other function is written over these.

Steps see raw forms. An operation on integers is exact, whatever their types, and its result then
wraps into the type that is named.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from hushgate import _core
from hushgate._array import clear
from hushgate._array.clear import Array, Shape
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, EXACT, DType, can_cast, of_width
from hushgate._array.secret import SecretArray
from hushgate._array.storage import MAX_ARRAY_BITS, Operand, Storage, annotate, checked_size
from hushgate._array.values import Public, Value, as_value, check_weak, public_integer

V = TypeVar("V", SecretArray, Public, Value)

# The operations whose results have no narrower range than any operand, until they wrap.
_KEEP_WIDTH = ("add", "subtract", "multiply", "multiply_add", "select", "xor")


def wrap(engine: _core.Session, secret: _core.Secret, ty: DType, shape: Shape) -> SecretArray:
    """A new array of all of `secret`."""
    return SecretArray(Storage(engine, secret), ty, shape)


def engine_of(*values: object) -> _core.Session:
    """The session of the first secret."""
    for value in values:
        if isinstance(value, SecretArray):
            return value._engine
    raise TypeError("this argument must be public, unless the array is secret too")


def constant(engine: _core.Session, values: Array, ty: DType) -> SecretArray:
    """Public values in their raw form, which fits `ty`."""
    checked_size(values.shape)
    secret = annotate(engine, values.shape).constant(ty.core, clear.to_bytes(values, ty))
    return SecretArray(Storage(engine, secret, values.flatten()), ty, values.shape)


def secret(engine: _core.Session, value: Value) -> SecretArray:
    """`value`, as a constant if it is public."""
    if isinstance(value, SecretArray):
        return value
    check_weak(value._type, value)
    return constant(engine, value.values, value._type)


def secrets(*operands: Any) -> list[Any]:
    """Each of a call's arrays as a secret one. At least one is that already.

    NumPy's stubs take no array but its own, so what goes on to its functions is typed `Any`.
    """
    values = [as_value(operand, weak=False) for operand in operands]
    return [secret(engine_of(*values), value) for value in values]


def operand(engine: _core.Session, value: Value, shape: Shape) -> Operand:
    """`value` broadcast to `shape`, for a step that repeats a lone element by itself."""
    if not math.prod(shape) or math.prod(value.shape) > 1:
        return secret(engine, value)._operand(shape) if value.shape else _empty(engine)
    return value._operand() if isinstance(value, SecretArray) else int(value.values.item())


def common_shape(values: Sequence[Value]) -> Shape:
    """As `np.broadcast_shapes`."""
    shapes = [value.shape for value in values if value.shape]
    if not shapes or shapes.count(shapes[0]) == len(shapes):
        return shapes[0] if shapes else ()
    return np.broadcast_shapes(*shapes)


def apply(op: str, ty: DType, *operands: Value | Array | int) -> SecretArray:
    """The core's operation `op`, element by element."""
    values = [as_value(value) for value in operands]
    engine, shape = engine_of(*values), common_shape(values)
    if math.prod(shape) * ty.bits > MAX_ARRAY_BITS and (op in _KEEP_WIDTH or ty.kind == "f"):
        # The core would refuse it too, but only after gigabytes of positions for a broadcast.
        kept = values[1:] if op == "select" else values
        spans = (value._span_bits for value in kept if isinstance(value, SecretArray))
        checked_size(shape, min(max(spans, default=1), ty.bits))
    flat = [operand(engine, value, shape) for value in values]
    result = annotate(engine, shape, ty.name).apply(op, flat, ty.core)
    return wrap(engine, result, ty, shape)


def exact(x: SecretArray) -> Any:
    """The raw form of integers or fixed point, in a type that does not wrap around."""
    return apply("convert", EXACT, x)


def raw(value: V) -> V:
    """The raw form, as integers."""
    return retyped(value, value._type.raw)


def retyped(value: V, ty: DType) -> V:
    """The same raw form, read as `ty`."""
    return Public(value.values, ty) if isinstance(value, Public) else value._as(ty)


def convert(value: V, ty: DType) -> V:
    """As `astype`, but with no copy if the type is the same."""
    source = value._type
    if isinstance(value, Public):
        is_done = source is ty and not value.is_weak
        return value if is_done else Public(clear.cast(value.values, source, ty), ty)
    if source is ty:
        return value
    if ty is BOOL:
        size = (
            apply("convert", of_width("u", source.bits - 1), value) if source.kind == "f" else value
        )
        return apply("not_equal", ty, size, 0)
    if ty.kind == "f":
        if source.kind == "f":
            return apply(f"{ty}.from_{source}", ty, value)
        return apply(f"{ty}.scale", ty, value, -source.fraction)
    if source.kind == "f":
        return apply(
            f"{source}.{'truncate' if ty.is_integer else 'nearest'}", ty, value, ty.fraction
        )
    shift = ty.fraction - source.fraction
    if ty.kind == "q":
        # A product, so that `plain` warns if it does not fit.
        floored = apply("shift_right", EXACT, value, -shift) if shift < 0 else value
        return apply("multiply", ty, floored, 1 << max(shift, 0))
    if not shift:
        return apply("convert", ty, value)
    # Toward zero, as from a float.
    raised = apply("multiply_add", EXACT, apply("less", BOOL, value, 0), (1 << -shift) - 1, value)
    return apply("shift_right", ty, raised, -shift)


def regroup(x: SecretArray, width: int, ty: DType, shape: Shape) -> SecretArray:
    """The low `width` bits of each element, joined with the first lowest, and cut into `ty`."""
    engine = annotate(x._engine, x.shape, shape)
    return wrap(engine, engine.regroup(x._operand(), width, ty.core), ty, shape)


def power(x: SecretArray, exponent: int, ty: DType) -> SecretArray:
    """Of integers, with an exponent from 0 to 2^64 - 1."""
    engine = annotate(x._engine, x.shape)
    return wrap(engine, engine.power(x._operand(), exponent, ty.core), ty, x.shape)


def accumulate(op: str, rows: SecretArray, ty: DType) -> SecretArray:
    """The running results along the last dimension."""
    engine, count = annotate(rows._engine, rows.shape), math.prod(rows.shape[:-1])
    return wrap(engine, engine.accumulate(op, rows._operand(), count, ty.core), ty, rows.shape)


def join(parts: Sequence[Value], ty: DType) -> SecretArray:
    """The elements of `parts`, converted to `ty`, one after another."""
    parts = [
        part
        if part._type.is_integer and can_cast(part._type, ty, "safe") and ty.is_integer
        else convert(part, ty)
        for part in parts
    ]
    engine = engine_of(*parts)
    flat = [
        secret(engine, part)._operand() if (known := public_integer(part)) is None else known
        for part in parts
    ]
    joined = annotate(engine, [part.shape for part in parts]).concatenate(flat, ty.core)
    return wrap(engine, joined, ty, (len(joined),))


def reduce(op: str, rows: SecretArray, shape: Shape, ty: DType) -> SecretArray:
    """An array of `shape`, each element of which combines the next equal run of `rows`."""
    engine = annotate(rows._engine, rows.shape, shape)
    return wrap(engine, engine.reduce(op, rows._operand(), math.prod(shape), ty.core), ty, shape)


def sort(rows: SecretArray) -> SecretArray:
    """Sorts along the last dimension."""
    engine, ty = annotate(rows._engine, rows.shape), rows._type
    result = engine.sort(rows._operand(), math.prod(rows.shape[:-1]), ty.core)
    return wrap(engine, result, ty, rows.shape)


def merge(first: SecretArray, second: SecretArray) -> SecretArray:
    """Merges ascending runs along the last dimension. Both have one type, and no float."""
    ty, lengths = first._type, (first.shape[-1], second.shape[-1])
    rows: Any = np.concatenate([first, second], -1)
    engine = annotate(rows._engine, rows.shape)
    result = engine.merge(rows._operand(), math.prod(rows.shape[:-1]), lengths, ty.core)
    return wrap(engine, result, ty, rows.shape)


def owned_parts(rows: SecretArray) -> list[SecretArray]:
    """`rows`, cut along the last dimension so that one party knows each row of each part.

    It is empty if they cannot be cut so, and under every protocol but `auto`.
    """
    batch, positions = rows.shape[:-1], rows._positions.ravel()
    parts = rows._engine.owned_parts(rows._operand(), math.prod(batch))
    places = (positions[np.frombuffer(part, np.uint32)] for part in parts)
    return [rows._rearranged(part.reshape(*batch, -1)) for part in places]


def barrier(x: SecretArray) -> SecretArray:
    """A copy that counts as known to no party."""
    engine = annotate(x._engine, x.shape)
    return wrap(engine, engine.barrier(x._operand(), x._type.core), x._type, x.shape)


def convolve(
    kernels: SecretArray, images: SecretArray, stride: tuple[int, int], ty: DType
) -> SecretArray:
    """Kernels `(groups, filters, channels, y, x)` slide over images `(groups, count, channels, y,
    x)`, with no padding and no flip, which gives `(groups, filters, count, y, x)`."""
    (groups, filters, channels, *kernel), (_, count, _, *image) = kernels.shape, images.shape
    engine = annotate(images._engine, kernels.shape, images.shape)
    window = (count, channels), image, kernel, stride
    result = engine.convolve(
        kernels._operand(), images._operand(), (groups, filters), window, ty.core
    )
    outputs = ((n - k) // step + 1 for n, k, step in zip(image, kernel, stride, strict=True))
    return wrap(engine, result, ty, (groups, filters, count, *outputs))


def matmul(left: SecretArray, right: SecretArray, ty: DType) -> SecretArray:
    """The product of stacks of matrices, whose inner lengths are equal."""
    (*_, rows, inner), columns = left.shape, right.shape[-1]
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    flat = left._operand((*batch, rows, inner)), right._operand((*batch, inner, columns))
    engine = annotate(left._engine, left.shape, right.shape)
    result = engine.matmul(*flat, (math.prod(batch), rows, inner, columns), ty.core)
    return wrap(engine, result, ty, (*batch, rows, columns))


@implements("assign")
def assign(target: SecretArray, places: Array, new: Any) -> None:
    """Writes `new`, broadcast and converted, to `places` of the storage of `target`."""
    storage, ty = target._storage, target._type
    value = as_value(new)
    if isinstance(value, Public) and ty is not BOOL and not isinstance(new, np.ndarray):
        check_weak(ty, *(as_value(item) for item in value.numbers().ravel().tolist()))
    spare = len(value.shape) - places.ndim
    if spare > 0 and places.ndim and set(value.shape[:spare]) == {1}:
        value = secret(storage.engine, value).reshape(value.shape[spare:])
    if common_shape([value, Public(places, ty)]) != places.shape:
        raise ValueError(
            f"could not broadcast input array from shape {value.shape} into shape {places.shape}"
        )
    if not places.size:
        return
    flat = operand(storage.engine, convert(value, ty), places.shape)
    engine = annotate(storage.engine, places.shape)
    storage.replace(engine.scatter(storage.secret, places.tobytes(), flat))


def deliver(result: SecretArray, out: Any, casting: str = "same_kind") -> SecretArray:
    """`result`, or with NumPy's argument `out`, that array after writing `result` to it."""
    if isinstance(out, tuple):
        (out,) = out
    if out is None:
        return result
    if not isinstance(out, SecretArray):
        raise TypeError(
            "a NumPy array cannot take a secret: write `a = a + x` for `a += x`, "
            "or start from s.constant(a), also for `out`"
        )
    if not can_cast(result._type, out._type, casting):
        raise TypeError(
            f"cannot cast the output from {result._type} to {out._type} "
            f"with casting rule {casting!r}"
        )
    if out._places is None and result.shape == out.shape and not result._is_part():
        out._storage.replace(convert(result, out._type)._storage.secret)
    elif result.ndim > out.ndim:
        raise ValueError(f"an output of shape {out.shape} cannot take the shape {result.shape}")
    else:
        out[...] = result
    return out


def _empty(engine: _core.Session) -> _core.Secret:
    return annotate(engine).concatenate([], BOOL.core)
