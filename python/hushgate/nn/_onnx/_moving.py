"""Operators that only move elements."""

import math
from itertools import accumulate

import numpy as np

from hushgate.nn._onnx._builder import Builder, Flaw, Tensor, check_stretched, require
from hushgate.nn._onnx._operators import ANY, Call, axes_of, axis_of, operator


@operator("Reshape")
def _reshape(graph: Builder, call: Call) -> Tensor:
    x, shape = call.x, call.integers(1)
    if not call.attributes.get("allowzero"):
        shape = [length or x.shape[axis] for axis, length in enumerate(shape)]
    if shape.count(-1) == 1 and 0 not in shape:
        shape[shape.index(-1)] = math.prod(x.shape) // -math.prod(shape)
    return graph.reshape(x, shape)


@operator("Flatten")
def _flatten(graph: Builder, call: Call) -> Tensor:
    x, axis = call.x, call.attributes["axis"]
    axis = axis if axis == x.ndim else axis_of(axis, x.ndim)
    return graph.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze")
def _squeeze(graph: Builder, call: Call) -> Tensor:
    x = call.x
    axes = axes_of(call.integers(1, "axes"), x.ndim)
    axes = axes or [axis for axis, length in enumerate(x.shape) if length == 1]
    return graph.reshape(x, [length for axis, length in enumerate(x.shape) if axis not in axes])


@operator("Unsqueeze")
def _unsqueeze(graph: Builder, call: Call) -> Tensor:
    shape, axes = list(call.x.shape), call.integers(1, "axes")
    for axis in sorted(axes_of(axes, len(shape) + len(axes))):
        shape.insert(axis, 1)
    return graph.reshape(call.x, shape)


@operator("Transpose")
def _transpose(graph: Builder, call: Call) -> Tensor:
    return graph.transpose(call.x, call.attributes.get("perm") or range(call.x.ndim)[::-1])


@operator("Concat", varying=ANY)
def _concat(graph: Builder, call: Call) -> Tensor:
    return graph.concatenate(call.values, axis_of(call.attributes["axis"], call.values[0].ndim))


@operator("Split")
def _split(graph: Builder, call: Call) -> list[Tensor]:
    axis = axis_of(call.attributes["axis"], call.x.ndim)
    length, sizes = call.x.shape[axis], call.integers(1, "split")
    if not sizes:
        size = -(-length // call.outputs)
        sizes = [size] * (call.outputs - 1) + [length - size * (call.outputs - 1)]
    require(sum(sizes) == length and min(sizes) >= 0, "its parts do not add up to its input")
    parts = zip(sizes, accumulate(sizes), strict=True)
    return [graph.take(call.x, axis, np.arange(end - size, end)) for size, end in parts]


@operator("Slice")
def _slice(graph: Builder, call: Call) -> Tensor:
    x, starts, ends = call.x, call.integers(1, "starts"), call.integers(2, "ends")
    axes = axes_of(call.integers(3, "axes") or range(len(starts)), x.ndim)
    steps = call.integers(4) or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Unlike Python, ONNX moves a start before the first element onto it, going backwards too.
        places = range(x.shape[axis])[max(start, -x.shape[axis]) : end : step]
        x = graph.take(x, axis, places.start + places.step * np.arange(len(places)))
    return x


@operator("Gather", "ai.onnx.ml.ArrayFeatureExtractor")
def _gather(graph: Builder, call: Call) -> Tensor:
    x, indices = call.x, call.constant(1).astype(np.int64)
    axis = axis_of(call.attributes.get("axis", -1), x.ndim)
    taken = graph.take(x, axis, (indices + x.shape[axis] * (indices < 0)).ravel())
    if call.op != "Gather":
        return graph.raised(taken, 2)
    return graph.reshape(taken, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


@operator("GatherND")
def _gather_nd(graph: Builder, call: Call) -> Tensor:
    """PyTorch writes adaptive pools with it."""
    require(not call.attributes.get("batch_dims"), "its `batch_dims` is not supported")
    x, indices = call.x, call.constant(1).astype(np.int64)
    lengths, rest = x.shape[: indices.shape[-1]], x.shape[indices.shape[-1] :]
    coordinates = (indices + np.multiply(lengths, indices < 0)).reshape(-1, len(lengths))
    flat = graph.reshape(x, (math.prod(lengths), *rest))
    taken = graph.take(flat, 0, np.ravel_multi_index(tuple(coordinates.T), lengths))
    return graph.reshape(taken, (*indices.shape[:-1], *rest))


@operator("Expand")
def _expand(graph: Builder, call: Call) -> Tensor:
    return graph.broadcast(call.x, np.broadcast_shapes(call.x.shape, tuple(call.integers(1))))


@operator("Tile")
def _tile(graph: Builder, call: Call) -> Tensor:
    x = call.x
    for axis, (length, repeats) in enumerate(zip(x.shape, call.integers(1), strict=True)):
        check_stretched(x, axis, length * repeats)
        x = graph.take(x, axis, np.tile(np.arange(length), repeats))
    return x


@operator("DepthToSpace")
def _depth_to_space(graph: Builder, call: Call) -> Tensor:
    (count, channels, height, width), size = call.x.shape, call.attributes["blocksize"]
    depth = channels // size**2
    if call.attributes.get("mode") == "CRD":
        parts, axes = (depth, size, size), (0, 1, 4, 2, 5, 3)
    else:
        parts, axes = (size, size, depth), (0, 3, 4, 1, 5, 2)
    x = graph.transpose(graph.reshape(call.x, (count, *parts, height, width)), axes)
    return graph.reshape(x, (count, depth, height * size, width * size))


@operator("SpaceToDepth")
def _space_to_depth(graph: Builder, call: Call) -> Tensor:
    (count, channels, height, width), size = call.x.shape, call.attributes["blocksize"]
    x = graph.reshape(call.x, (count, channels, height // size, size, width // size, size))
    axes = (0, 1, 3, 5, 2, 4) if call.attributes.get("mode") == "CRD" else (0, 3, 5, 1, 2, 4)
    shape = (count, channels * size**2, height // size, width // size)
    return graph.reshape(graph.transpose(x, axes), shape)


@operator("Pad")
def _pad(graph: Builder, call: Call) -> Tensor:
    x, pads, mode = call.x, call.integers(1, "pads"), call.attributes["mode"]
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise Flaw("its `mode` is unknown")
    value = call.constant(2, "value")
    # Before a maximum, copies of the edge do what the least float does, and they can be quantised.
    if mode == "constant" and value is not None and value < -3e38 and _is_max_pooled(call):
        mode = "edge"
    axes = axes_of(call.integers(3) or range(x.ndim), x.ndim)
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis] = (max(before, 0), max(after, 0))
        check_stretched(x, axis, x.shape[axis] + sum(widths[axis]))
        places = np.arange(x.shape[axis])[max(-before, 0) : max(x.shape[axis] + min(after, 0), 0)]
        x = graph.take(
            x, axis, places if mode == "constant" else np.pad(places, widths[axis], mode)
        )
    if mode != "constant":
        return x
    padded = graph.pad(x, widths)
    if value is None or not value.any():
        return padded
    inside = np.zeros([n if any(pair) else 1 for n, pair in zip(x.shape, widths, strict=True)])
    return graph.affine(padded, bias=np.pad(inside, widths, constant_values=value.item()))


def _is_max_pooled(call: Call) -> bool:
    dilations = [
        one.ints for node in call.readers for one in node.attribute if one.name == "dilations"
    ]
    is_dense = all(gap == 1 for gaps in dilations for gap in gaps)
    return is_dense and {node.op_type for node in call.readers} == {"MaxPool"}
