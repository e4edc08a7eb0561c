"""What the float model does on the calibration data. None of it leaves the owner."""

from dataclasses import dataclass
from math import prod

import numpy as np

from hushgate._array.clear import Array
from hushgate._errors import InputError
from hushgate.nn._architecture import Preprocessing
from hushgate.nn._floats import evaluate
from hushgate.nn._graph import Graph

_ELEMENTS_AT_ONCE = 1 << 20
# Scales stay well within what an architecture may state.
_LARGEST, _SMALLEST = 2.0**60, 2.0**-60


@dataclass
class Seen:
    """One node's values."""

    low: float = np.inf
    high: float = -np.inf
    #: The greatest magnitude at each place of the first axis.
    peaks: Array | float = 0.0
    #: Of what a `conv` reads, by channel, or a `dense`, by feature.
    input_means: Array | float = 0.0
    #: Whether a `sign` gave 0.
    has_zero: bool = False
    #: For the input: whether several samples reach its peak, as pixels do.
    is_saturated: bool = False

    @property
    def peak(self) -> float:
        """The greatest magnitude. Values that never left 0 count as reaching 1."""
        peak = max(-self.low, self.high)
        return peak if peak > _SMALLEST else 1.0


def calibrate(
    graph: Graph, samples: Array, preprocessing: Preprocessing, keep: int
) -> tuple[list[Seen], Array]:
    """What each node did on the raw `samples`, and all values of the node `keep`."""
    nodes, kept, tops = graph.nodes, list[Array](), list[Array]()
    seen = [Seen() for _ in nodes]
    layers: dict[int, list[int]] = {}
    for place, node in enumerate(nodes):
        if node.op in ("conv", "dense"):
            layers.setdefault(node.inputs[0], []).append(place)

    def observe(place: int, values: Array) -> None:
        node, own = nodes[place], seen[place]
        rows = values.reshape(-1, (*node.shape, 1)[0], prod(node.shape[1:]))
        lows, highs = rows.min((0, 2)), rows.max((0, 2))
        if not (np.abs([lows, highs]) < _LARGEST).all():
            raise InputError(
                f"on the calibration data, {describe(graph, place)} gives a NaN, "
                "or a number beyond 2^60"
            )
        own.low, own.high = min(own.low, float(lows.min())), max(own.high, float(highs.max()))
        own.peaks = np.maximum(own.peaks, np.maximum(-lows, highs))
        own.has_zero |= node.op == "sign" and not values.all()
        for layer in layers.get(place, ()):
            is_conv = nodes[layer].op == "conv"
            means = rows.mean((0, 2)) if is_conv else values.reshape(-1, node.shape[-1]).mean(0)
            seen[layer].input_means += means * len(values) / len(samples)
        if place == 0:
            tops.append(np.abs(rows).max((1, 2)))
        if place == keep:
            kept.append(np.array(values, np.float64))

    count = max(1, _ELEMENTS_AT_ONCE // max(prod(node.shape) for node in nodes))
    for start in range(0, len(samples), count):
        with np.errstate(all="ignore"):
            evaluate(graph, preprocessing.apply(samples[start : start + count]), observe)
    seen[0].is_saturated = bool((np.concatenate(tops) == seen[0].peak).sum() > 1)
    return seen, np.concatenate(kept)


def describe(graph: Graph, place: int) -> str:
    """A node, for a message."""
    node = graph.nodes[place]
    return f"the {node.op} {node.name!r:.60}" if node.name else f"node {place} ({node.op})"
