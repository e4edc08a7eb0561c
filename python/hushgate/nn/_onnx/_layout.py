"""Cancels transposes and axes of length 1, such as the batch's.

Neither is carried out until an operation needs it. Most operations can work on their operand as it
lies, with their axes renamed, so the transposes around each layer of a channels-last export meet.
"""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._graph import Node

#: For each axis of a new node, the old node's axis that lies there. Any other has length 1.
Frame: TypeAlias = tuple[int | None, ...]


class _View(NamedTuple):
    place: int
    frame: Frame
    #: The old node's.
    shape: Shape


def settle(nodes: list[Node]) -> list[Node]:
    """Nodes that give the same. Those of one operation must have operands of one rank."""
    layout = _Layout()
    views: list[_View] = []
    for node in nodes:
        views.append(layout.place(node, [views[one] for one in node.inputs]))
    return leading_to(layout.nodes, layout.arranged(views[-1], _all(nodes[-1].shape)))


def leading_to(nodes: list[Node], output: int) -> list[Node]:
    """The input, and the nodes that `output` needs."""
    needed = {0, output}
    for place in range(output, 0, -1):
        if place in needed:
            needed.update(nodes[place].inputs)
    places = {old: new for new, old in enumerate(sorted(needed))}
    return [
        replace(nodes[old], inputs=tuple(places[one] for one in nodes[old].inputs))
        for old in places
    ]


class _Layout:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._moves: dict[tuple[str, int, Shape], int] = {}

    def place(self, node: Node, views: list[_View]) -> _View:
        """Adds what an old node needs, and says where its value lies."""
        if not views:
            return _View(self._add(node), _all(node.shape), node.shape)
        if node.op == "reshape":
            return self._reshaped(views[0], node.shape)
        if node.op == "transpose":
            axes = node.options["axes"]
            frame = tuple(None if axis is None else axes.index(axis) for axis in views[0].frame)
            return _View(views[0].place, frame, node.shape)
        frame, options = _frame_for(node, views), dict(node.options)
        inputs = tuple(self.arranged(view, frame) for view in views)
        if node.op == "affine":
            options = {name: _laid(values, frame) for name, values in options.items()}
        elif node.op == "pad":
            options["widths"] = tuple((0, 0) if a is None else options["widths"][a] for a in frame)
        elif "axis" in options:
            axis = options["axis"]
            options["axis"] = frame.index(axis)
            if len(node.shape) < len(views[0].shape):
                frame = tuple(a if a is None else a - (a > axis) for a in frame if a != axis)
        new = Node(node.op, inputs, _lengths(node.shape, frame), options, node.name)
        return _View(self._add(new), frame, node.shape)

    def arranged(self, view: _View, frame: Frame) -> int:
        """A node with the view's value, laid out as `frame` says."""
        place = view.place
        present, wanted = ([a for a in f if a in _long(view.shape)] for f in (view.frame, frame))
        if present != wanted:
            order = iter(view.frame.index(axis) for axis in wanted)
            axes = tuple(next(order) if a in wanted else i for i, a in enumerate(view.frame))
            place = self._move("transpose", place, axes)
        return self._move("reshape", place, _lengths(view.shape, frame))

    def _reshaped(self, view: _View, shape: Shape) -> _View:
        old, new = _long(view.shape), _long(shape)
        if [view.shape[axis] for axis in old] == [shape[axis] for axis in new]:
            renamed: dict[int | None, int] = dict(zip(old, new, strict=True))
            return _View(view.place, tuple(map(renamed.get, view.frame)), shape)
        frame = _all(shape)[shape[0] == 1 :]
        place = self.arranged(view, _all(view.shape))
        return _View(self._move("reshape", place, _lengths(shape, frame)), frame, shape)

    def _move(self, op: str, place: int, how: Shape) -> int:
        if op == "reshape" and self.nodes[place].op == "reshape":
            (place,) = self.nodes[place].inputs
        source = self.nodes[place]
        if op == "reshape" and source.shape == how:
            return place
        if (op, place, how) not in self._moves:
            shape = how if op == "reshape" else _lengths(source.shape, how)
            node = Node(op, (place,), shape, {"shape" if op == "reshape" else "axes": how})
            if source.op == "weights":
                values = getattr(source.options["values"], op)(how)
                node = Node("weights", (), shape, {"values": values})
            self._moves[op, place, how] = self._add(replace(node, name=source.name))
        return self._moves[op, place, how]

    def _add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1


def _frame_for(node: Node, views: list[_View]) -> Frame:
    """The layout in which `node` works: that of an operand, if it can."""
    shape = views[0].shape
    if node.op == "conv":
        return _all(shape)
    if node.op == "dense":
        return (*_long(shape[:-1]), len(shape) - 1)
    if node.op == "matmul":
        return (*_long(node.shape[:-2]), len(shape) - 2, len(shape) - 1)
    needed = set(_long(node.shape if len(node.shape) == len(shape) else shape))
    if "axis" in node.options:
        needed.add(node.options["axis"])
    for view in views:
        if needed <= set(view.frame):
            return view.frame
    return _all(shape)[0 not in needed :]


def _all(shape: Shape) -> Frame:
    return tuple(range(len(shape)))


def _long(shape: Shape) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length != 1]


def _lengths(shape: Shape, frame: Frame) -> Shape:
    return tuple(1 if axis is None else shape[axis] for axis in frame)


def _laid(values: Array, frame: Frame) -> Array:
    present = [axis for axis in frame if axis is not None]
    absent = [axis for axis in range(values.ndim) if axis not in present]
    return np.transpose(values, present + absent).reshape(_lengths(values.shape, frame))
