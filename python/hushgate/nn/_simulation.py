"""Runs a program in the clear, with the same bits as any protocol."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._moves import MOVES, aligned, constant, move
from hushgate.nn._program import Program, Step

#: Sees each step's place and its result, before that wraps around.
Observer: TypeAlias = Callable[[int, Array], None]

_ELEMENTS_AT_ONCE = 1 << 21
_ELEMENTWISE = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
}


def simulate(
    program: Program,
    weights: Mapping[int, Array],
    x: Array,
    output: int,
    observe: Observer | None = None,
) -> Array:
    """The step `output` for the integer samples `x`. `weights` is by the places of steps."""
    schedule = list(program.schedule(output))
    rows = program.rows_within(_ELEMENTS_AT_ONCE, output)
    result = np.empty((len(x), *program.steps[output].shape), np.int64)
    for start in range(0, len(x), rows):
        tensors: dict[int, Array] = {}
        for place, step, done in schedule:
            if step.op in ("input", "weights"):
                value = x[start : start + rows].astype(np.int64) if step.varies else weights[place]
                tensors[place] = value.reshape(-1, *step.shape)
            else:
                exact = compute(program, step, [tensors[one] for one in step.inputs])
                if observe is not None:
                    observe(place, exact)
                tensors[place] = wrapped(exact, step.options.get("bits"))
            for one in done:
                del tensors[one]
        result[start : start + rows] = tensors[output]
    return result


def wrapped(values: Array, bits: int | None) -> Array:
    """`values` as signed integers of `bits` bits."""
    if bits is None:
        return values
    result: Array = values << 64 - bits
    result >>= 64 - bits
    return result


def compute(program: Program, step: Step, operands: list[Array]) -> Any:
    """A step that is no input, modulo 2^64. Each tensor's first axis is the batch."""
    options = step.options
    if step.op == "conv":
        images, kernels = operands
        return _exactly(partial(convolve, options=options), images, kernels[0], kernels[0, 0].size)
    if step.op in ("dense", "matmul"):
        left, right = operands if step.op == "dense" else aligned(operands)
        return _exactly(_dense if step.op == "dense" else np.matmul, left, right, left.shape[-1])
    operands = [one.astype(np.int64, copy=False) for one in operands]
    if step.op in MOVES:
        return move(program, step, operands)
    if step.op in _ELEMENTWISE:
        return _ELEMENTWISE[step.op](*aligned(operands))
    match step.op:
        case "constant":
            return constant(step)
        case "floor_divide":
            with np.errstate(divide="ignore"):
                return np.floor_divide(*aligned(operands))
        case "shift_right":
            return operands[0] >> options["amount"]
        case "less":
            return np.less(*aligned(operands)).astype(np.int64)
        case "select":
            return np.where(*aligned(operands))
        case "lookup":
            table, indices = operands[0][0], operands[1]
            is_inside = (indices >= -len(table)) & (indices < len(table))
            return table[indices * is_inside] * is_inside
    return getattr(np, step.op)(operands[0], options["axis"] + 1)


def convolve(images: Array, kernels: Array, options: Mapping[str, Any]) -> Array:
    """A convolution layer on floats, as a few large matrix products."""
    (down, across), (tall, wide), groups = options["stride"], options["dilation"], options["groups"]
    padded = np.pad(images, [(0, 0), (0, 0), *options["padding"]])
    spans = ((kernels.shape[2] - 1) * tall + 1, (kernels.shape[3] - 1) * wide + 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, (2, 3))
    patches = windows[:, :, ::down, ::across, ::tall, ::wide].transpose(0, 1, 4, 5, 2, 3)
    height, width = patches.shape[4:]
    matrices = kernels.reshape(groups, len(kernels) // groups, -1)
    result = np.empty((len(images), len(kernels), height, width), images.dtype)
    # Patches are copied, so they come a few images or a few lines at a time.
    lines = max(1, _ELEMENTS_AT_ONCE // (patches[0].size // height))
    count = max(1, lines // height)
    for start in range(0, len(images), count):
        for top in range(0, height, lines):
            part = patches[start : start + count, ..., top : top + lines, :]
            product = matrices @ part.reshape(len(part), groups, matrices.shape[2], -1)
            result[start : start + count, :, top : top + lines] = product.reshape(
                len(part), len(kernels), -1, width
            )
    return result


def _dense(x: Array, w: Array) -> Any:
    return (x.reshape(-1, x.shape[-1]) @ w[0]).reshape(*x.shape[:-1], -1)


def _exactly(product: Callable[[Array, Array], Any], left: Array, right: Array, terms: int) -> Any:
    """Sums of `terms` products, in floats where no sum can round, because only those are fast."""
    sizes = [max(int(x.max()), -int(x.min()), 1) for x in (left, right)]
    for ty, exact in ((np.float32, 1 << 24), (np.float64, 1 << 53)):
        if sizes[0] * sizes[1] * terms <= exact:
            return product(left.astype(ty), right.astype(ty)).astype(np.int64)
    wider, half = int(sizes[1] > sizes[0]), max(sizes).bit_length() // 2
    whole = (left, right)[wider].astype(np.int64)
    parts = (whole >> half, whole & (1 << half) - 1)
    pairs = ((left, part) if wider else (part, right) for part in parts)
    high, low = (_exactly(product, a, b, terms) for a, b in pairs)
    return (high << half) + low
