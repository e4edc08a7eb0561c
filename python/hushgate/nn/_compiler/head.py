"""How a graph's last nodes give the logits and the label."""

from dataclasses import dataclass

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._graph import Graph

_SOFTMAXES = ("softmax", "log_softmax")


@dataclass(frozen=True)
class Head:
    """Places of nodes, and what they mean."""

    logits: int
    #: The logits before any rising step, which cannot change the label.
    scores: int
    #: Of the scores. `None` makes each score a class of its own: whether it is above 0.
    axis: int | None
    #: Whether the model is a classifier, as far as the graph shows.
    has_classes: bool
    #: Whether adding one number to all scores changes no output.
    is_relative: bool
    #: Of one sample's label.
    shape: Shape

    def labels(self, scores: Array) -> Array:
        """For a batch."""
        found = scores > 0 if self.axis is None else scores.argmax(self.axis + 1)
        return np.reshape(found, (len(scores), *self.shape)).astype(np.int64)


def find_head(graph: Graph, is_channels_last: bool) -> Head:
    """Walks back from the output."""
    nodes, logits = graph.nodes, len(graph.nodes) - 1
    place = logits
    while nodes[place].op == "reshape":
        place = nodes[place].inputs[0]
    is_chosen, shape = nodes[place].op == "argmax", nodes[logits].shape
    if is_chosen:
        logits, axis = nodes[place].inputs[0], nodes[place].options["axis"]
    elif nodes[place].op in _SOFTMAXES and _long(nodes[place].shape) == _long(shape):
        axis = nodes[place].options["axis"]
    else:
        place, axis = logits, _likely_axis(shape, is_channels_last)
    has_classes = is_chosen or len(_long(shape)) == 1
    scores, is_relative = logits if is_chosen else place, False
    place, along = scores, axis
    while True:
        node = nodes[place]
        before = nodes[node.inputs[0]].shape if node.inputs else ()
        if node.op == "reshape" and _long(before) == _long(node.shape):
            if along is not None and node.shape[along] > 1:
                rank = len(_long(node.shape[:along]))
                along = [at for at, length in enumerate(before) if length > 1][rank]
            else:
                along = None
        elif node.op == "transpose" and along is not None:
            order = [one for one in node.options["axes"] if one != node.options["axes"][along]]
            if order != sorted(order):
                break
            along = node.options["axes"][along]
        elif node.op in ("sigmoid", "tanh") or (
            node.op in _SOFTMAXES and node.options["axis"] == along
        ):
            scores, axis = node.inputs[0], along
            has_classes |= node.op != "tanh"
            is_relative |= node.op in _SOFTMAXES
        else:
            break
        place = node.inputs[0]
    lengths = list(nodes[scores].shape)
    if axis is not None and lengths.pop(axis) == 1 and not (is_chosen or is_relative):
        axis = None
    return Head(logits, scores, axis, has_classes, is_relative, _long(tuple(lengths)))


def _long(shape: Shape) -> Shape:
    return tuple(length for length in shape if length > 1)


def _likely_axis(shape: Shape, is_channels_last: bool) -> int | None:
    if len(_long(shape)) <= 1:
        return shape.index(max(shape)) if _long(shape) else None
    return 0 if len(shape) > 2 and not is_channels_last else len(shape) - 1
