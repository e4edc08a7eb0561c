"""Runs a float graph in NumPy. It is what a quantised model is measured against."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hushgate._array.clear import Array
from hushgate._errors import InputError
from hushgate.nn._graph import Graph, Node
from hushgate.nn._simulation import convolve

#: Sees each node's place and its values. A large batch comes a few samples at a time.
Observer: TypeAlias = Callable[[int, Array], None]

_ELEMENTS_AT_ONCE = 1 << 21
_OF_TWO = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "matmul": np.matmul,
}


def evaluate(graph: Graph, x: Array, observe: Observer | None = None) -> Array:
    """The graph's output in float64, for the samples along the first axis of `x`."""
    nodes, x = graph.nodes, np.asarray(x)
    if not x.ndim or x.shape[1:] != nodes[0].shape:
        raise InputError(f"the model takes samples of shape {nodes[0].shape}, not {x.shape[1:]}")
    last_reader = {one: place for place, node in enumerate(nodes) for one in node.inputs}
    rows = max(1, _ELEMENTS_AT_ONCE // max(int(np.prod(node.shape)) for node in nodes))
    result = np.empty((len(x), *nodes[-1].shape))
    for start in range(0, len(x), rows):
        part = x[start : start + rows].astype(np.float64)
        tensors: dict[int, Array] = {}
        for place, node in enumerate(nodes):
            if node.op == "input":
                tensors[place] = part
            elif node.op == "weights":
                tensors[place] = np.broadcast_to(node.options["values"], (len(part), *node.shape))
            else:
                tensors[place] = compute(node, [tensors[one] for one in node.inputs])
            if observe is not None:
                observe(place, tensors[place])
            for one in set(node.inputs):
                if last_reader[one] == place:
                    del tensors[one]
        result[start : start + rows] = tensors[len(nodes) - 1]
    return result


def compute(node: Node, operands: list[Array]) -> Any:
    """A node that has inputs. Each tensor's first axis is the batch."""
    options, x = node.options, operands[0]
    if node.op in _OF_TWO:
        rank = 1 + len(node.shape)
        aligned = (np.expand_dims(one, tuple(range(1, 1 + rank - one.ndim))) for one in operands)
        return _OF_TWO[node.op](*aligned)
    if "axis" in options:
        return _along(node, operands, options["axis"] + 1)
    match node.op:
        case "conv":
            return convolve(x, options["weights"], options) + options["bias"][:, None, None]
        case "dense":
            product = x.reshape(-1, x.shape[-1]) @ options["weights"] + options["bias"]
            return product.reshape(len(x), *node.shape)
        case "affine":
            return x * options["scale"] + options["bias"]
        case "relu":
            return np.maximum(x, 0)
        case "leaky_relu":
            return np.where(x < 0, x * options["slope"], x)
        case "clip":
            return np.clip(x, options["low"], options["high"])
        case "sigmoid":
            return np.exp(-np.logaddexp(0, -x))
        case "tanh":
            return np.tanh(x)
        case "hard_sigmoid":
            return np.clip(x * options["slope"] + options["offset"], 0, 1)
        case "hard_swish":
            return x * np.clip(x / 6 + 0.5, 0, 1)
        case "sign":
            return np.sign(x)
        case "reshape":
            return x.reshape(len(x), *node.shape)
        case "transpose":
            return x.transpose(0, *(axis + 1 for axis in options["axes"]))
        case "pad":
            return np.pad(x, [(0, 0), *options["widths"]])
    raise ValueError(f"a graph has no operation {node.op!r}")


def _along(node: Node, operands: list[Array], axis: int) -> Any:
    options, x = node.options, operands[0]
    match node.op:
        case "concatenate":
            return np.concatenate(operands, axis)
        case "take":
            return x.take(options["indices"], axis)
        case "max" | "mean" | "argmax":
            return getattr(x, node.op)(axis).astype(np.float64, copy=False)
        case "softmax" | "log_softmax":
            lowered = x - x.max(axis, keepdims=True)
            logarithms = lowered - np.log(np.exp(lowered).sum(axis, keepdims=True))
            return np.exp(logarithms) if node.op == "softmax" else logarithms
        case "pool_max":
            first, *others = np.transpose(options["windows"])
            greatest = x.take(first, axis)
            for places in others:
                np.maximum(greatest, x.take(places, axis), out=greatest)
            return greatest
        case "blend":
            spread = (-1,) + (1,) * (x.ndim - axis - 1)
            terms = zip(*map(np.transpose, (options["windows"], options["factors"])), strict=True)
            return sum(x.take(places, axis) * factors.reshape(spread) for places, factors in terms)
    raise ValueError(f"a graph has no operation {node.op!r}")
