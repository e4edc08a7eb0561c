"""Builds the graph of one sample from operations on whole batches.

Each tensor knows where in it the samples lie, so an operation that would combine them is seen. The
nodes have the shapes that a batch of one would have, and `_layout` later drops the batch's axis.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._graph import Node
from hushgate.nn._program import MAX_ACTIVATIONS, MAX_STEPS, MAX_TENSOR, MAX_WEIGHTS

MAX_DIMENSIONS = 8
#: How many times larger than a program may be a graph that has not been folded yet.
_UNFOLDED = 4


class Flaw(Exception):
    """Why a node cannot be imported. It quotes no weight."""


class Mixing(Flaw):
    """A node makes one sample's result depend on the others, or on its place among them."""

    def __init__(self) -> None:
        super().__init__("it mixes the samples of a batch, and each must be predicted on its own")


def require(holds: object, flaw: str) -> None:
    if not holds:
        raise Flaw(flaw)


def check_size(shape: Sequence[int]) -> None:
    """Call it before an array of that shape is made."""
    require(min(shape, default=0) >= 0, "it has a tensor of negative length")
    require(
        math.prod(max(1, int(n)) for n in shape) <= MAX_TENSOR,
        f"it is over the limit of {MAX_TENSOR:,} elements in one tensor",
    )


def check_stretched(x: "Value", axis: int, length: int) -> None:
    """Call it before the indices are made that give `axis` that length."""
    check_size([*x.shape[:axis], length, *x.shape[axis + 1 :]])


class Budget:
    """Counts elements, to bound the memory and the time that a file can ask for."""

    def __init__(self, limit: int = MAX_WEIGHTS, what: str = "weights and constants") -> None:
        self._left, self._flaw = limit, f"the model is over the limit of {limit:,} {what}"

    def spend(self, shape: Sequence[int]) -> None:
        check_size(shape)
        self._left -= math.prod(max(1, int(n)) for n in shape)
        require(self._left >= 0, self._flaw)


@dataclass(frozen=True)
class Tensor:
    """A value that depends on the input."""

    place: int
    #: For the whole batch.
    shape: Shape
    #: The axis along which the samples lie, unless there is only one.
    axis: int | None = None
    #: How many places in a row on that axis belong to one sample.
    run: int = 1

    @property
    def ndim(self) -> int:
        return len(self.shape)


Value: TypeAlias = Tensor | Array


class Builder:
    """The nodes so far. Shapes and axes in its arguments are those of the whole batch."""

    def __init__(self, batch: int, sample: Shape, name: str) -> None:
        check_size(sample)
        self.batch = batch
        self.nodes = [Node("input", (), sample, name=name)]
        #: Given to the nodes that are added.
        self.name = name
        self._budget = Budget()
        self._activations = Budget(_UNFOLDED * MAX_ACTIVATIONS, "activations")
        whole = Tensor(0, (batch, *sample), 0 if batch > 1 else None)
        self.input = self._add("reshape", [whole], whole, shape=(1, *sample))

    def single(self, x: Tensor) -> Shape:
        """The shape of `x` in a batch of one."""
        return tuple(n // self.batch if axis == x.axis else n for axis, n in enumerate(x.shape))

    def each(self, op: str, x: Tensor, **options: Any) -> Tensor:
        """A function of each element."""
        return self._add(op, [x], x, **options)

    def affine(self, x: Tensor, scale: Any = 1.0, bias: Any = 0.0) -> Tensor:
        """`x * scale + bias`, where all three broadcast."""
        x = self.broadcast(x, np.broadcast_shapes(x.shape, np.shape(scale), np.shape(bias)))
        return self.each("affine", x, scale=self._shared(scale, x), bias=self._shared(bias, x))

    def combine(self, op: str, a: Value, b: Value) -> Tensor:
        """An elementwise function of two values, or their `matmul`."""
        rank = max(a.ndim, b.ndim)
        operands = [self.raised(x, rank) if isinstance(x, Tensor) else x for x in (a, b)]
        tensors = [x for x in operands if isinstance(x, Tensor)]
        if op == "matmul":
            require(a.shape[-1] == b.shape[-2], f"it multiplies shapes {a.shape} and {b.shape}")
            shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
            for x, summed in zip(operands, (rank - 1, rank - 2), strict=True):
                if isinstance(x, Tensor):
                    self.within_sample(x, summed)
        else:
            shape = np.broadcast_shapes(a.shape, b.shape)
        result = replace(self._in_step(tensors), shape=shape)
        return self._add(op, [self._tensor(x, result) for x in operands], result)

    def concatenate(self, values: Sequence[Value], axis: int) -> Tensor:
        values = [x for x in values if x.shape[axis]]
        rests = {(x.ndim, *x.shape[:axis], *x.shape[axis + 1 :]) for x in values}
        require(len(rests) == 1, "the shapes of its inputs do not go together")
        first = self._in_step([x for x in values if isinstance(x, Tensor)])
        if len(values) == 1:
            return first
        self.within_sample(first, axis)
        result = _resized(first, axis, sum(x.shape[axis] for x in values))
        return self._add("concatenate", [self._tensor(x, first) for x in values], result, axis=axis)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        result = Tensor(x.place, tuple(map(int, shape)))
        is_sound = math.prod(result.shape) == math.prod(x.shape) and min(shape, default=1) > 0
        require(is_sound, f"it cannot give a tensor of shape {x.shape} the shape {result.shape}")
        if result.shape == x.shape:
            return x
        if x.axis is not None:
            apart = x.run * math.prod(x.shape[x.axis + 1 :])
            for axis, length in enumerate(result.shape):
                run, rest = divmod(apart, math.prod(result.shape[axis + 1 :]))
                if not rest and length % (run * self.batch) == 0:
                    result = replace(result, axis=axis, run=run)
                    break
            else:
                raise Mixing
        return self._add("reshape", [x], result, shape=self.single(result))

    def raised(self, x: Tensor, rank: int) -> Tensor:
        """`x` with leading axes of length 1."""
        return self.reshape(x, (1,) * (rank - x.ndim) + x.shape)

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        x = self.raised(x, len(shape))
        for axis, length in enumerate(shape):
            if length != x.shape[axis]:
                check_stretched(x, axis, length)
                x = self.take(x, axis, np.zeros(length, np.int64))
        return x

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        require(sorted(axes) == list(range(x.ndim)), "it does not name each axis once")
        moved = None if x.axis is None else axes.index(x.axis)
        result = replace(x, shape=tuple(x.shape[axis] for axis in axes), axis=moved)
        return self._add("transpose", [x], result, axes=tuple(axes))

    def take(self, x: Tensor, axis: int, indices: Array) -> Tensor:
        length = x.shape[axis]
        if len(indices) == length and np.array_equal(indices, np.arange(length)):
            self._budget.spend([length])
            return x
        require(len(indices), "its result is empty")
        require(indices.min() >= 0 and indices.max() < length, "an index is outside its axis")
        return self.along("take", x, axis, len(indices), indices=indices.astype(np.int64))

    def along(self, op: str, x: Tensor, axis: int, length: int, **options: Any) -> Tensor:
        """An operation that gives one axis a new length."""
        self.within_sample(x, axis)
        return self._add(op, [x], _resized(x, axis, length), axis=axis, **options)

    def reduce(self, op: str, x: Tensor, axis: int) -> Tensor:
        """`max`, `mean` or `argmax`. The axis stays, with length 1."""
        self.within_sample(x, axis)
        result = _resized(x, axis, 1)
        kept = self.single(result)
        place = self._append(op, [x.place], kept[:axis] + kept[axis + 1 :], {"axis": axis})
        return self._add("reshape", [replace(result, place=place)], result, shape=kept)

    def pad(self, x: Tensor, widths: Sequence[tuple[int, int]]) -> Tensor:
        padded = [axis for axis, pair in enumerate(widths) if any(pair)]
        for axis in padded:
            self.within_sample(x, axis)
        shape = tuple(n + sum(pair) for n, pair in zip(x.shape, widths, strict=True))
        return self._add("pad", [x], replace(x, shape=shape), widths=tuple(widths)) if padded else x

    def dense(self, x: Tensor, weights: Array) -> Tensor:
        require(x.shape[-1] == len(weights), f"it multiplies shapes {x.shape} and {weights.shape}")
        self.within_sample(x, x.ndim - 1)
        result = _resized(x, x.ndim - 1, weights.shape[1])
        return self._add("dense", [x], result, weights=weights, bias=np.zeros(weights.shape[1]))

    def conv(self, x: Tensor, lengths: Shape, **options: Any) -> Tensor:
        """A `conv` of each image in `x`, whose results have the `lengths`."""
        for axis in (1, 2, 3):
            self.within_sample(x, axis)
        count, *image = self.single(x)
        results = []
        for index in range(count):
            place = x.place
            if count > 1:
                choice = {"axis": 0, "indices": np.array([index])}
                place = self._append("take", [place], (1, *image), choice)
            place = self._append("reshape", [place], tuple(image), {"shape": tuple(image)})
            place = self._append("conv", [place], lengths, dict(options))
            results.append(
                self._append("reshape", [place], (1, *lengths), {"shape": (1, *lengths)})
            )
        if count > 1:
            results = [self._append("concatenate", results, (count, *lengths), {"axis": 0})]
        return replace(x, place=results[0], shape=(x.shape[0], *lengths))

    def finish(self, x: Tensor, has_batch: bool) -> list[Node]:
        """The nodes, of which the last is `x` without the batch's axis."""
        shape, axis = self.single(x), x.axis or 0
        if has_batch and shape[axis : axis + 1] == (1,):
            shape = shape[:axis] + shape[axis + 1 :]
        self._append("reshape", [x.place], shape, {"shape": shape})
        return self.nodes

    def within_sample(self, x: Tensor, axis: int) -> None:
        """Refuses an operation along `axis` if that is the batch's."""
        if axis == x.axis:
            raise Mixing

    def _in_step(self, tensors: Sequence[Tensor]) -> Tensor:
        """The first of tensors that must have their samples in the same places."""
        if len({(x.axis, x.run) for x in tensors}) > 1:
            raise Mixing
        return tensors[0]

    def _shared(self, constant: Any, like: Tensor) -> Array:
        """The part of a constant that meets one sample. It must be the same for all."""
        values = np.asarray(constant)
        values = values.reshape((1,) * (like.ndim - values.ndim) + values.shape)
        if like.axis is None or values.shape[like.axis] == 1:
            return values
        before, after = values.shape[: like.axis], values.shape[like.axis + 1 :]
        parts = np.moveaxis(
            values.reshape(*before, -1, self.batch, like.run, *after), like.axis + 1, 0
        )
        if not all(np.array_equal(part, parts[0], equal_nan=True) for part in parts[1:]):
            raise Mixing
        return np.reshape(parts[0], (*before, -1, *after))

    def _tensor(self, x: Value, like: Tensor) -> Tensor:
        if isinstance(x, Tensor):
            return x
        values = self._shared(x, like)
        return Tensor(self._append("weights", [], values.shape, {"values": values}), values.shape)

    def _add(self, op: str, inputs: Sequence[Tensor], like: Tensor, **options: Any) -> Tensor:
        check_size([max(like.shape, default=1)])
        place = self._append(op, [x.place for x in inputs], self.single(like), options)
        return replace(like, place=place)

    def _append(self, op: str, inputs: list[int], shape: Shape, options: dict[str, Any]) -> int:
        require(min(shape, default=1) > 0, "its result is empty")
        require(len(shape) <= MAX_DIMENSIONS, f"a tensor has at most {MAX_DIMENSIONS} dimensions")
        require(len(self.nodes) < _UNFOLDED * MAX_STEPS, "the model has too many operations")
        check_size(shape)
        if op != "reshape":
            self._activations.spend(shape)
        for value in options.values():
            if isinstance(value, float) and op != "clip":
                require(math.isfinite(value), "one of its attributes is infinite")
            if isinstance(value, np.ndarray):
                self._budget.spend(value.shape)
                require(np.isfinite(value).all(), "one of its weights is infinite or not a number")
        self.nodes.append(Node(op, tuple(inputs), tuple(map(int, shape)), options, self.name))
        return len(self.nodes) - 1


def _resized(x: Tensor, axis: int, length: int) -> Tensor:
    return replace(x, shape=(*x.shape[:axis], int(length), *x.shape[axis + 1 :]))
