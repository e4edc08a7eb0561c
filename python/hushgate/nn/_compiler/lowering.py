"""From a float graph, what calibration saw and a setting for each node, to an integer model.

A result stays as wide as its accumulator while its only reader can use it so. That gives the order
that is cheapest on shares: product, bias, skip, pool, ReLU, and then one shift.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate._errors import InputError
from hushgate.nn._architecture import Architecture, Preprocessing
from hushgate.nn._compiler import binary, filters, functions, sums
from hushgate.nn._compiler.builder import Accumulator, Builder, Fixed, fraction_for, public_factors
from hushgate.nn._compiler.calibration import Seen, describe
from hushgate.nn._compiler.head import Head
from hushgate.nn._compiler.settings import MOST_BITS, Settings, readers
from hushgate.nn._compiler.sums import Layer, Product, Sum, Term
from hushgate.nn._graph import Graph, Node

_MOVES = ("reshape", "transpose", "take")
_SMOOTH = ("sigmoid", "tanh", "hard_sigmoid", "softmax", "log_softmax")
_ORDERS = ("pool_max", "max", "argmax", "relu", "clip", "sign")
_READS_WIDE = (*_MOVES, *_SMOOTH, *_ORDERS, "add", "subtract")
_AVERAGES = ("mean", "blend")
# The fractional bits of a last softmax or sigmoid. A client that asks for labels never runs it.
_OUTPUT_FRACTION = 12
# On shares, carrying so many more bits is cheaper than a shift.
_SPARE_BITS = 2


@dataclass(frozen=True)
class Lowered:
    """An integer model, and how it came from its graph."""

    architecture: Architecture
    builder: Builder
    #: The step of the head's scores.
    scores: Fixed
    #: By place, the nodes whose values some step holds, rounded as their readers see them.
    tensors: dict[int, Fixed]
    #: By the place of a product, the step of its weights.
    weight_steps: dict[int, int]


def lower(
    graph: Graph, head: Head, seen: list[Seen], settings: Settings, preprocessing: Preprocessing
) -> Lowered:
    """The graph has had its pools moved and its channels equalised, and `seen` is of that."""
    return _Lowering(graph, head, seen, settings).run(preprocessing)


class _Lowering:
    def __init__(self, graph: Graph, head: Head, seen: list[Seen], settings: Settings) -> None:
        self.graph, self.head, self.seen, self.settings = graph, head, seen, settings
        self.b, self.readers = Builder(), readers(graph)
        self.values: list[Fixed | Sum] = []
        self.weight_steps: dict[int, int] = {}

    def run(self, preprocessing: Preprocessing) -> Lowered:
        b, head = self.b, self.head
        for place, node in enumerate(self.graph.nodes[: head.logits + 1]):
            b.place = place
            try:
                self.values.append(self._lower(place, node))
                self.values[place] = self._finished(place)
            except InputError as error:
                raise InputError(f"cannot compile {describe(self.graph, place)}: {error}") from None
        first, scores, logits = (self._number(place) for place in (0, head.scores, head.logits))
        if head.axis is None:
            label = b.add("less", b.constant(0), scores.step)
        else:
            label = b.add("argmax", scores.step, axis=head.axis)
        label = b.reshaped(label, head.shape)
        architecture = Architecture(
            b.program, logits.step, label, first.fraction, logits.fraction, preprocessing
        )
        tensors = {
            place: x
            for place, x in enumerate(self.values)
            if isinstance(x, Fixed) and not x.is_wide
        }
        return Lowered(architecture, b, scores, tensors, self.weight_steps)

    def _finished(self, place: int) -> Fixed | Sum:
        """The node's value as its readers should get it."""
        value, op = self.values[place], self.graph.nodes[place].op
        reader = self._only_reader(place)
        if place >= self.head.scores:
            return replace(self._fixed(place), is_wide=False, bias=None)
        if reader is not None and (
            reader.op in _READS_WIDE
            or (reader.op in _AVERAGES and op in _AVERAGES and self._excess(value, place) < 12)
            or (reader.op == "affine" and self._can_follow(value, reader))
        ):
            return value
        x = self._fixed(place)
        if not x.is_wide or (not x.has_room and self._excess(x, place) <= _SPARE_BITS):
            return replace(x, is_wide=False, has_room=False, bias=None)
        fraction = self._fraction(place)
        if reader is not None and reader.op == "concatenate":
            fraction = min(fraction, self._fraction(self.readers[place][0]))
        return self.b.narrowed(x, fraction)

    def _only_reader(self, place: int) -> Node | None:
        found = self.readers[place]
        return self.graph.nodes[found[0]] if len(found) == 1 else None

    def _excess(self, value: Fixed | Sum, place: int) -> int:
        return value.fraction - self._fraction(place) if isinstance(value, Fixed) else 0

    @staticmethod
    def _can_follow(value: Fixed | Sum, affine: Node) -> bool:
        """Whether an `affine` joins the sum before it."""
        return isinstance(value, Sum) and (value.scaling is not None or _only_adds(affine))

    def _fraction(self, place: int) -> int:
        """The fractional bits at which a node's calibrated range takes its activation bits."""
        seen = self.seen[place]
        return fraction_for(seen.peak, self.settings[place].activation_bits - (seen.low < 0))

    def _fixed(self, place: int) -> Fixed:
        """A node's value as a step, which is written now if it has waited."""
        value, setting = self.values[place], self.settings[place]
        if isinstance(value, Fixed):
            return value
        if value.terms:
            x, steps = sums.settle(self.b, value, self.seen[place].peak, setting)
            self.weight_steps = steps | self.weight_steps
        else:
            values = np.broadcast_to(np.asarray(value.bias), self.graph.nodes[place].shape)
            bits = max(setting.weight_bits, setting.activation_bits)
            fraction = filters.best_fraction(values, bits)
            x = Fixed(self.b.secret(filters.rounded(values, fraction, bits), bits), fraction)
        self.values[place] = x
        return x

    def _number(self, place: int) -> Fixed:
        return self.b.number(self._fixed(place))

    def _sum(self, place: int) -> Sum:
        value = self.values[place]
        return value if isinstance(value, Sum) else Sum((Term(self.b.number(value)),))

    def _lower(self, place: int, node: Node) -> Fixed | Sum:
        b, options, inputs = self.b, node.options, node.inputs
        match node.op:
            case "input":
                return self._input(node)
            case "weights":
                return Sum((), np.asarray(options["values"], np.float64))
            case "conv" | "dense":
                return self._layer(place, node)
            case "affine":
                return self._affine(place, node)
            case "add":
                return self._sum(inputs[0]) + self._sum(inputs[1])
            case "subtract":
                return self._sum(inputs[0]) + -self._sum(inputs[1])
            case "multiply" | "matmul":
                return self._product(place, node.op, *map(self._number, inputs))
            case "maximum" | "minimum" | "concatenate":
                return self._join(node)
            case "sign":
                return self._sign(place, inputs[0])
            case "pool_max" | "max" | "reshape" | "transpose" | "take":
                return self._rearrangement(node)
            case "argmax":
                return Fixed(b.add("argmax", self._fixed(inputs[0]).step, axis=_axis(node)), 0)
            case "pad":
                x = self._number(inputs[0])
                return replace(x, step=b.add("pad", x.step, widths=_plain(options["widths"])))
            case "mean" | "blend":
                return self._average(place, node)
        return self._activation(place, node, self._number(inputs[0]))

    def _input(self, node: Node) -> Fixed:
        """The client clips for free. A range that calibration may not fill gets a bit more."""
        seen = self.seen[0]
        bits = self.settings[0].activation_bits + (not seen.is_saturated)
        step = self.b.add("input", shape=_plain(node.shape), bits=bits, signed=seen.low < 0)
        return Fixed(step, self._fraction(0))

    def _layer(self, place: int, node: Node) -> Sum:
        setting, source = self.settings[place], node.inputs[0]
        if setting.weight_bits == 1:
            is_pooled = any(self.graph.nodes[one].op == "pool_max" for one in self.readers[place])
            result, self.weight_steps[place] = binary.layer(
                self.b, node, self._fixed(source), setting, is_pooled
            )
            return result
        term = Layer(
            self._number(source),
            place=place,
            weights=filters.filters_of(node),
            setting=setting,
            node=node,
            means=np.asarray(self.seen[place].input_means),
        )
        return Sum((term,), sums.by_filter(node, node.options["bias"]))

    def _affine(self, place: int, node: Node) -> Sum:
        value, setting = self.values[node.inputs[0]], self.settings[place]
        scale, bias = (np.asarray(node.options[name], np.float64) for name in ("scale", "bias"))
        if _only_adds(node):
            return self._sum(node.inputs[0]) + Sum((), bias)
        if isinstance(value, Sum) and (term := value.scaling) is not None:
            term = replace(term, weights=term.weights * scale, is_rising=False)
            return Sum((term,), np.asarray(_or_zero(value.bias) * scale + bias))
        # One product for each element is cheap, and its error does not average out.
        bits = max(setting.weight_bits, setting.activation_bits) + 2
        x = self._number(node.inputs[0])
        term = Product(x, place=place, weights=scale, setting=replace(setting, weight_bits=bits))
        return Sum((term,), bias)

    def _product(self, place: int, op: str, x: Fixed, y: Fixed) -> Fixed:
        fraction = x.fraction + y.fraction
        bits = sums.accumulator_bits(self.seen[place].peak, fraction, self.settings[place])
        step = self.b.add(op, x.step, y.step, bits=bits)
        self.b.accumulators.append(Accumulator((place,), (step,), bits, fraction))
        return Fixed(step, fraction, is_wide=True, has_room=True)

    def _join(self, node: Node) -> Fixed:
        b, parts = self.b, [self._fixed(one) for one in node.inputs]
        options = {"axis": _axis(node)} if node.op == "concatenate" else {}
        if all(x.is_sign for x in parts):
            return Fixed(b.add(node.op, *(x.step for x in parts), **options), 0, is_sign=True)
        fraction = min(max(x.fraction for x in parts), min(x.fraction for x in parts) + 24)
        steps = [b.rescaled(x, fraction).step for x in parts]
        return Fixed(b.add(node.op, *steps, **options), fraction, is_wide=True)

    def _sign(self, place: int, source: int) -> Fixed:
        value, has_zero = self.values[source], self.seen[place].has_zero
        if isinstance(value, Sum) and (term := value.scaling) is not None:
            return binary.threshold(self.b, term, _or_zero(value.bias), has_zero)
        x = self._fixed(source)
        return x if x.is_sign else binary.sign(self.b, x, has_zero)

    def _rearrangement(self, node: Node) -> Fixed | Sum:
        """Moves and maxima, which commute with scales, rounding and the form of signs."""
        value = self.values[node.inputs[0]]
        if isinstance(value, Sum) and (term := value.scaling) is not None:
            shape = self.graph.nodes[node.inputs[0]].shape
            parts = (term.weights, _or_zero(value.bias))
            is_kept = (
                node.op == "pool_max" and term.is_rising and self.b.shape(term.x.step) == shape
            )
            if is_kept and all(_length(one, _axis(node) - len(shape)) == 1 for one in parts):
                counts = replace(term.x, step=self._moved(node, term.x.step))
                return Sum((replace(term, x=counts),), value.bias)
        x = self._fixed(node.inputs[0])
        return replace(x, step=self._moved(node, x.step))

    def _moved(self, node: Node, step: int) -> int:
        b, options = self.b, node.options
        match node.op:
            case "reshape":
                return b.reshaped(step, node.shape)
            case "transpose":
                return b.add("transpose", step, axes=_plain(options["axes"]))
            case "take":
                return b.add("take", step, b.constant(options["indices"]), axis=_axis(node))
            case "max":
                return b.add("max", step, axis=_axis(node))
        windows = b.add("take", step, b.constant(options["windows"]), axis=_axis(node))
        return b.add("max", windows, axis=_axis(node) + 1)

    def _average(self, place: int, node: Node) -> Fixed:
        b, x, axis = self.b, self._number(node.inputs[0]), _axis(node)
        bits = min(self.settings[place].activation_bits, MOST_BITS) + 2
        if node.op == "mean":
            step, factors = x.step, np.array([[1 / b.shape(x.step)[axis]]])
        else:
            step = b.add("take", x.step, b.constant(node.options["windows"]), axis=axis)
            factors, axis = np.asarray(node.options["factors"]), axis + 1
        whole, places = public_factors(factors, bits)
        if (whole == whole.flat[0]).all():
            step = b.times(b.total(step, axis), int(whole.flat[0]))
        else:
            spread = whole.reshape(*whole.shape, *[1] * (len(node.shape) - axis))
            step = b.total(b.exact("multiply", step, b.constant(spread)), axis)
        return Fixed(step, x.fraction + places, is_wide=True)

    def _activation(self, place: int, node: Node, x: Fixed) -> Fixed:
        b, options = self.b, node.options
        bits = min(self.settings[place].activation_bits, MOST_BITS)
        # These functions end at 1, and a range far below that gets only a few more bits.
        fraction = min(max(self._fraction(place), bits - 1, 3), bits + 6)
        if place > self.head.scores:
            fraction = max(fraction, _OUTPUT_FRACTION)
        match node.op:
            case "relu":
                return replace(x, step=b.clamped(x.step, 0, math.inf))
            case "clip":
                return self._clip(place, x, options["low"], options["high"])
            case "leaky_relu":
                return functions.leaky_relu(b, x, options["slope"], bits + 1)
            case "sigmoid":
                return functions.sigmoid(b, x, fraction)
            case "tanh":
                return functions.tanh(b, x, fraction)
            case "hard_sigmoid":
                return functions.hard_sigmoid(b, x, options["slope"], options["offset"], fraction)
            case "hard_swish":
                gate = functions.hard_sigmoid(b, x, 1 / 6, 0.5, bits)
                return self._product(place, "multiply", x, gate)
            case "softmax":
                return functions.softmax(b, x, _axis(node), min(fraction, 18))
            case "log_softmax":
                return functions.log_softmax(b, x, _axis(node), min(fraction, 18))
        raise InputError("this version has no such operation")

    def _clip(self, place: int, x: Fixed, low: float, high: float) -> Fixed:
        b, fraction = self.b, self._fraction(place)
        if low == 0:
            x = replace(x, step=b.clamped(x.step, 0, math.inf))
        if x.is_wide:
            x = b.narrowed(x, fraction)
        with np.errstate(over="ignore"):
            # An end between two steps is worth a finer scale, if values reach it.
            reached = [end for end in (low, high) if abs(end) <= self.seen[place].peak]
            if x.fraction < fraction and np.any(np.ldexp(reached, x.fraction) % 1):
                x = b.rescaled(x, min(fraction, x.fraction + 24))
            ends = np.ldexp([low, high], x.fraction)
        return Fixed(b.clamped(x.step, *ends), x.fraction)


def _only_adds(affine: Node) -> bool:
    return bool(np.all(affine.options["scale"] == 1))


def _or_zero(bias: Array | None) -> Array:
    return np.zeros(()) if bias is None else bias


def _length(values: Array, axis: int) -> int:
    """Along an axis that counts from the end, as in broadcasting."""
    return values.shape[axis] if values.ndim >= -axis else 1


def _axis(node: Node) -> int:
    return int(node.options["axis"])


def _plain(values: Any) -> Any:
    return np.asarray(values, np.int64).tolist()
