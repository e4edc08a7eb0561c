"""Changes to a float graph that keep its function and its nodes' places, and suit integers."""

from dataclasses import dataclass, field, replace

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._compiler.calibration import Seen
from hushgate.nn._compiler.filters import filters_of, is_binary
from hushgate.nn._compiler.settings import LINEAR, readers
from hushgate.nn._graph import Graph, Node

_MAXIMA = ("pool_max", "max")
_JOINS = ("add", "subtract", "maximum", "minimum")
# The most by which equalising sets two channels apart.
_SPREAD = 2.0**10


def reordered(graph: Graph) -> Graph:
    """Maxima go before rising functions, which then have fewer elements. Signs go before both."""
    nodes, read_by = list(graph.nodes), readers(graph)

    def only_input(place: int) -> Node | None:
        before = nodes[place].inputs[0]
        return nodes[before] if len(read_by[before]) == 1 else None

    def swap(place: int, first_shape: Shape) -> int:
        second, before = nodes[place], nodes[place].inputs[0]
        nodes[place] = replace(nodes[before], inputs=(before,), shape=second.shape)
        nodes[before] = replace(second, inputs=nodes[before].inputs, shape=first_shape)
        return before

    for place, node in enumerate(graph.nodes):
        if node.op in _MAXIMA and (first := only_input(place)) and _is_rising(first):
            swap(place, node.shape)
        while node.op == "sign" and (first := only_input(place)):
            if _keeps_signs(first):
                first = replace(first, op="reshape", options={"shape": first.shape})
                nodes[nodes[place].inputs[0]] = first
            if first.op not in (*_MAXIMA, "reshape", "transpose"):
                break
            place = swap(place, nodes[first.inputs[0]].shape)
    return Graph(nodes)


def _is_rising(node: Node) -> bool:
    return node.op in ("relu", "clip", "sigmoid") or _keeps_signs(node)


def _keeps_signs(node: Node) -> bool:
    if node.op == "clip":
        return bool(node.options["low"] < 0 < node.options["high"])
    return node.op == "tanh" or (node.op == "leaky_relu" and node.options["slope"] > 0)


def equalising_factors(graph: Graph, seen: list[Seen]) -> dict[int, Array]:
    """For some nodes, a factor for each place of the first axis, which `equalised` applies.

    A tensor has one scale, so a few large channels would leave the others no bits. ReLU, pools and
    sums commute with a positive factor for each channel, so the layers that write a channel can
    grow it and those that read it shrink it (Nagel and others, "Data-free quantization", 2019).
    Deviation: a channel's size counts its calibrated values too, and a residual stream is one unit.
    """
    factors = {}
    for stream in _streams(graph):
        count = graph.nodes[stream.writers[0]].shape[0]
        sizes = [np.abs(filters_of(graph.nodes[place])).max(1) for place in stream.writers]
        sizes += [np.asarray(seen[place].peaks) for place in stream.members]
        written = _relative(sizes, count)
        read = _relative([_input_peaks(graph.nodes[place]) for place in stream.readers], count)
        factor = np.sqrt(read / written)
        # A channel that is hardly read may shrink freely, but none grows past the largest.
        factor /= (factor * written).max()
        for place in stream.members:
            factors[place] = np.repeat(factor, graph.nodes[place].shape[0] // count)
    return factors


def equalised(graph: Graph, factors: dict[int, Array]) -> Graph:
    """The graph in which the values of the nodes in `factors` are so many times greater."""
    nodes = list(graph.nodes)
    for place, node in enumerate(nodes):
        if node.op not in LINEAR or not factors.keys() & {place, node.inputs[0]}:
            continue
        weights, bias = node.options["weights"], node.options["bias"]
        after = factors.get(place, np.ones(len(bias)))
        before = factors.get(node.inputs[0])
        if node.op == "dense":
            ratios = after if before is None else after / before[:, None]
        else:
            groups, ratios = node.options["groups"], after[:, None]
            if before is not None:
                ratios = ratios / np.repeat(before.reshape(groups, -1), len(bias) // groups, 0)
            ratios = ratios[:, :, None, None]
        changed = {"weights": weights * ratios, "bias": bias * after}
        nodes[place] = replace(node, options=node.options | changed)
    return Graph(nodes)


@dataclass
class _Stream:
    """Nodes that must share their channels' factors, and the layers around them."""

    members: list[int] = field(default_factory=list)
    writers: list[int] = field(default_factory=list)
    readers: list[int] = field(default_factory=list)
    is_free: bool = True


def _streams(graph: Graph) -> list[_Stream]:
    nodes, heads = graph.nodes, list(range(len(graph.nodes)))

    def head(place: int) -> int:
        while heads[place] != place:
            heads[place] = heads[heads[place]]
            place = heads[place]
        return place

    passes = [_keeps_channels(node, [nodes[one] for one in node.inputs]) for node in nodes]
    for place, node in enumerate(nodes):
        for one in node.inputs if passes[place] else ():
            heads[head(one)] = head(place)
    streams = {head(place): _Stream() for place in range(len(nodes))}
    for place, node in enumerate(nodes):
        own = streams[head(place)]
        own.members.append(place)
        if node.op == "conv" or (node.op == "dense" and len(node.shape) == 1):
            source = streams[head(node.inputs[0])]
            own.writers.append(place)
            source.readers.append(place)
            source.is_free &= not is_binary(node)
        elif not passes[place]:
            for one in (place, *node.inputs):
                streams[head(one)].is_free = False
    streams[head(len(nodes) - 1)].is_free = False
    return [
        stream
        for stream in streams.values()
        if stream.is_free and len({nodes[place].shape[0] for place in stream.writers}) == 1
    ]


def _keeps_channels(node: Node, inputs: list[Node]) -> bool:
    """Whether it commutes with positive factors along the first axis."""
    if not node.shape or not all(one.shape for one in inputs):
        return False
    if node.op in ("pool_max", "blend", "take", "max", "mean"):
        return bool(node.options["axis"])
    if node.op == "pad":
        return not any(node.options["widths"][0])
    if node.op == "reshape":
        return node.shape[0] % inputs[0].shape[0] == 0
    is_join = node.op in _JOINS and all(one.shape == node.shape for one in inputs)
    return is_join or node.op in ("relu", "leaky_relu")


def _input_peaks(node: Node) -> Array:
    """A layer's greatest weight for each channel that it reads."""
    weights = np.abs(node.options["weights"])
    if node.op == "conv":
        grouped = weights.reshape(node.options["groups"], -1, *weights.shape[1:])
        return np.ravel(grouped.max((1, 3, 4)))
    return np.ravel(weights.max(1))


def _relative(sizes: list[Array], count: int) -> Array:
    """For each channel, the greatest part that it takes of any of these ranges."""
    parts = [one.reshape(count, -1).max(1) / (one.max() or 1) for one in sizes]
    result: Array = np.maximum(np.max(parts, 0), 1 / _SPREAD)
    return result
