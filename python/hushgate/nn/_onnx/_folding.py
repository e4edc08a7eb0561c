"""Folds scales, biases and padding into the layers beside them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._graph import Node
from hushgate.nn._onnx._layout import leading_to

_LAYERS = ("conv", "dense")
_WEIGHTS = ("weights", "bias", "scale", "values")
#: Scales of the input's features that lie further apart would leave some weights with few bits.
_MAX_SPREAD = 16


def fold(nodes: list[Node]) -> list[Node]:
    """Nodes that give the same, with weights in float64."""
    nodes = [replace(node, options=dict(node.options)) for node in nodes]
    for node in nodes:
        for name in node.options.keys() & _WEIGHTS:
            node.options[name] = np.asarray(node.options[name], np.float64)
    # Backwards comes first: it is a scale for each filter, which costs the weights no precision.
    for rule in (_shorten, _fold_backwards, _fold_forwards):
        readers = Counter(one for node in nodes for one in node.inputs)
        places: list[int] = []
        for place, node in enumerate(nodes):
            node.inputs = tuple(places[one] for one in node.inputs)
            same = rule(nodes, node, readers)
            places.append(place if same is None else same)
            if same is not None:
                readers[same] += readers[place] - 1
        nodes = leading_to(nodes, places[-1])
    return nodes


# A rule may change `node`, and nodes that only it reads. It may return a place to stand for it.


def _shorten(nodes: list[Node], node: Node, readers: Counter[int]) -> int | None:
    """Finds single operations that exporters spell out."""
    if node.op == "clip" and (source := nodes[node.inputs[0]]).op in ("clip", "relu"):
        low, high = source.options.get("low", 0.0), source.options.get("high", np.inf)
        ends = np.clip([low, high], node.options["low"], node.options["high"]).tolist()
        node.inputs, node.options = source.inputs, {"low": ends[0], "high": ends[1]}
    if node.op == "clip" and node.options == {"low": 0, "high": np.inf}:
        node.op, node.options = "relu", {}
    for x, other in (node.inputs, node.inputs[::-1]) if len(node.inputs) == 2 else ():
        source = nodes[other]
        if (node.op, source.op, source.inputs) == ("multiply", "hard_sigmoid", (x,)):
            if np.allclose([source.options["slope"], source.options["offset"]], [1 / 6, 0.5]):
                node.op, node.inputs = "hard_swish", (x,)
        # Training passes gradients through a sign by `x + (sign(x) - x).detach()`.
        elif (node.op, source.op, source.inputs[1:]) == ("add", "subtract", (x,)) and (
            nodes[source.inputs[0]].shape == node.shape
        ):
            return source.inputs[0]
    return None


def _fold_backwards(nodes: list[Node], node: Node, readers: Counter[int]) -> int | None:
    """Folds an `affine` into the layer, or the `affine`, that it reads."""
    if node.op != "affine":
        return None
    scale, bias = node.options["scale"], node.options["bias"]
    if _is_identity(node):
        return node.inputs[0]
    moves, place = _behind_moves(nodes, node.inputs[0], readers)
    source = nodes[place]
    if readers[place] != 1 or source.op not in (*_LAYERS, "affine"):
        return None
    for move in moves:
        scale, bias = (_moved_back(one, move, nodes[move.inputs[0]].shape) for one in (scale, bias))
    options = source.options
    if source.op == "affine":
        options.update(scale=options["scale"] * scale, bias=options["bias"] * scale + bias)
        return node.inputs[0]
    scales, biases = (_by_channel(one, source.op, source.shape) for one in (scale, bias))
    if scales is None or biases is None:
        return None
    if (scales != 1).any():
        spread = scales[:, None, None, None] if source.op == "conv" else scales
        options["weights"] = options["weights"] * spread
    options["bias"] = options["bias"] * scales + biases
    return node.inputs[0]


def _fold_forwards(nodes: list[Node], node: Node, readers: Counter[int]) -> int | None:
    """Folds into a layer the padding, the order of features, and the `affine` that it reads."""
    if node.op not in _LAYERS:
        return node.inputs[0] if _is_identity(node) else None
    if node.op == "conv":
        _absorb_padding(nodes, node, readers)
    else:
        _absorb_order(nodes, node, readers)
    moves, place = _behind_moves(nodes, node.inputs[0], readers)
    source = nodes[place]
    if source.op != "affine" or readers[place] != 1:
        return None
    scale, bias = source.options["scale"], source.options["bias"]
    for move in reversed(moves):
        scale, bias = (_moved(one, move, nodes[move.inputs[0]].shape) for one in (scale, bias))
    shape = nodes[node.inputs[0]].shape
    scales, biases = (_by_channel(one, node.op, shape) for one in (scale, bias))
    if scales is None or biases is None:
        return None
    if node.op == "conv" and np.any(node.options["padding"]) and biases.any():
        return None
    weights, sizes = node.options["weights"], np.abs(scales)
    if np.ptp(sizes) and _is_binary(weights if node.op == "conv" else weights.T):
        return None
    is_on_input = _behind_moves(nodes, source.inputs[0], readers)[1] == 0
    if is_on_input and sizes.max() > _MAX_SPREAD * sizes.min():
        return None
    if node.op == "conv":
        groups = node.options["groups"]
        scales, biases = (
            one.reshape(groups, -1, 1, 1).repeat(len(weights) // groups, 0)
            for one in (scales, biases)
        )
        added = (weights * biases).sum((1, 2, 3))
    else:
        scales, added = scales[:, None], biases @ weights
    node.options.update(weights=weights * scales, bias=node.options["bias"] + added)
    (moves[-1] if moves else node).inputs = source.inputs
    return None


def _absorb_padding(nodes: list[Node], node: Node, readers: Counter[int]) -> None:
    while (source := nodes[node.inputs[0]]).op == "pad" and not any(source.options["widths"][0]):
        total = np.add(node.options["padding"], source.options["widths"][1:])
        node.options["padding"] = tuple(map(tuple, total.tolist()))
        _skip(node, source.inputs[0], readers)


def _absorb_order(nodes: list[Node], node: Node, readers: Counter[int]) -> None:
    """Reorders a matrix's rows in place of the channels-last tensor that is flattened for it."""
    flat = nodes[node.inputs[0]]
    if flat.op != "reshape" or len(flat.shape) != 1 or readers[node.inputs[0]] != 1:
        return
    if (source := nodes[flat.inputs[0]]).op == "transpose":
        rows = np.arange(flat.shape[0]).reshape(source.shape)
        order = rows.transpose(np.argsort(source.options["axes"])).ravel()
        node.options["weights"] = node.options["weights"][order]
        _skip(flat, source.inputs[0], readers)


def _skip(node: Node, place: int, readers: Counter[int]) -> None:
    """Makes `node` read `place`, which its input reads."""
    readers[node.inputs[0]] -= 1
    readers[place] += readers[node.inputs[0]] > 0
    node.inputs = (place,)


def _behind_moves(nodes: list[Node], place: int, readers: Counter[int]) -> tuple[list[Node], int]:
    """The moves with one reader that end at `place`, last first, and their input."""
    moves: list[Node] = []
    while nodes[place].op in ("reshape", "transpose") and readers[place] == 1 and len(moves) < 3:
        moves.append(nodes[place])
        (place,) = nodes[place].inputs
    return moves, place


def _moved(values: Array, move: Node, before: Shape) -> Array:
    if move.op == "transpose":
        return values.transpose(move.options["axes"])
    return _reshaped(values, before, move.shape)


def _moved_back(values: Array, move: Node, before: Shape) -> Array:
    if move.op == "transpose":
        return values.transpose(np.argsort(move.options["axes"]))
    return _reshaped(values, move.shape, before)


def _reshaped(values: Array, old: Shape, new: Shape) -> Array:
    """Values that broadcast to `old`, for the same tensor with the shape `new`."""
    values = np.broadcast_to(values, old).reshape(new)
    for axis in range(len(new)):
        first = values.take([0], axis)
        values = first if (values == first).all() else values
    return values


def _by_channel(values: Array, op: str, shape: Shape) -> Array | None:
    """One of `values` for each channel of a layer's input or output, if they vary by no more."""
    axis = 0 if op == "conv" else -1
    rows = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
    return np.broadcast_to(rows[:, 0], shape[axis]) if (rows == rows[:, :1]).all() else None


def _is_identity(node: Node) -> bool:
    return (
        node.op == "affine"
        and (node.options["scale"] == 1).all()
        and not node.options["bias"].any()
    )


def _is_binary(filters: Array) -> bool:
    sizes = np.abs(filters.reshape(len(filters), -1))
    return np.allclose(sizes, sizes[:, :1], atol=0)
