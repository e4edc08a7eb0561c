"""Sums of products with private weights, which are written only once all their terms are known.

So joined branches get one scale and one width, by the choice of their weights' scales, and one
private bias.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._compiler import filters
from hushgate.nn._compiler.builder import Accumulator, Builder, Fixed, fraction_for
from hushgate.nn._compiler.settings import Setting
from hushgate.nn._graph import Node
from hushgate.nn._program import MAX_BITS

# Precision beyond this many bits of a sum's range is of no use, and would pass a machine word.
_MOST_PRECISION = 46


@dataclass(frozen=True)
class Term:
    """`x`, or its negation."""

    x: Fixed
    is_negated: bool = False


@dataclass(frozen=True, kw_only=True)
class Product(Term):
    """`x` times `weights`, element by element."""

    place: int
    weights: Array
    setting: Setting
    #: Whether no weight can be negative, whatever the model's values.
    is_rising: bool = False
    #: Whether `x` has no rounding error.
    is_exact: bool = False


@dataclass(frozen=True, kw_only=True)
class Layer(Product):
    """A `conv` or `dense` of `x`, with a row of `weights` for each filter."""

    node: Node
    #: Of `x` on the calibration data, by channel.
    means: Array


@dataclass(frozen=True)
class Sum:
    """A tensor that has no step yet."""

    terms: tuple[Term, ...]
    bias: Array | None = None

    def __add__(self, other: "Sum") -> "Sum":
        biases = [one.bias for one in (self, other) if one.bias is not None]
        return Sum(self.terms + other.terms, np.asarray(sum(biases)) if biases else None)

    def __neg__(self) -> "Sum":
        terms = tuple(replace(term, is_negated=not term.is_negated) for term in self.terms)
        return Sum(terms, None if self.bias is None else np.asarray(-self.bias))

    @property
    def scaling(self) -> Product | None:
        """Its only term, if that is an elementwise product."""
        first = self.terms[0] if len(self.terms) == 1 else None
        return first if type(first) is Product and not first.is_negated else None


def accumulator_bits(peak: float, fraction: int, setting: Setting) -> int:
    """The signed width for values that reached `peak` in calibration."""
    bits = math.floor(math.log2(peak) + fraction + setting.headroom) + 2
    return min(max(bits, 2), MAX_BITS)


def settle(b: Builder, pending: Sum, peak: float, setting: Setting) -> tuple[Fixed, dict[int, int]]:
    """Writes the sum. Also returns, by the place of each product, its weights' step."""
    products = [term for term in pending.terms if isinstance(term, Product)]
    finest = {one.place: filters.best_fraction(one.weights, _bits(one)) for one in products}
    wanted = [term.x.fraction for term in pending.terms if not isinstance(term, Product)]
    if products:
        wanted.append(min(one.x.fraction + finest[one.place] for one in products))
    elif pending.bias is not None:
        wanted.append(fraction_for(peak, setting.activation_bits))
    fraction = min(max(wanted), fraction_for(peak, _MOST_PRECISION))
    bits, place = accumulator_bits(peak, fraction, setting), b.place
    bias, total, steps, weights = pending.bias, None, list[int](), {}
    for term in sorted(pending.terms, key=lambda term: term.is_negated):
        if isinstance(term, Product):
            b.place, own = term.place, fraction - term.x.fraction
            width = min(max(_bits(term) + own - finest[term.place], 2), MAX_BITS - 2)
            start = len(b.program.steps)
            step, weights[term.place], lost = _multiply(b, term, own, width, bits)
            bias = np.asarray((0 if bias is None else bias) + (-lost if term.is_negated else lost))
            b.place = place
            steps += range(start, step + 1)
        elif term.x.fraction < fraction:
            factor = b.constant(1 << min(fraction - term.x.fraction, MAX_BITS - 2))
            steps.append(step := b.add("multiply", term.x.step, factor, bits=bits))
        else:
            step = b.rescaled(term.x, fraction).step
        if total is not None or term.is_negated:
            op = "subtract" if term.is_negated else "add"
            steps.append(
                step := b.add(op, b.constant(0) if total is None else total, step, bits=bits)
            )
        total = step
    assert total is not None
    bias_step = None
    if bias is not None:
        bias_step = b.add("weights", shape=list(bias.shape), bits=bits, signed=True)
        b.set_bias(bias_step, np.fmod(np.rint(np.ldexp(bias, fraction)), 2.0**MAX_BITS))
        steps.append(total := b.add("add", total, bias_step, bits=bits))
    places = tuple(one.place for one in products) or (place,)
    b.accumulators.append(Accumulator(places, tuple(steps), bits, fraction))
    return Fixed(total, fraction, is_wide=True, has_room=True, bias=bias_step), weights


def linear(b: Builder, node: Node, x: int, weights: int, bits: int) -> int:
    """The step of a `conv` or `dense`, with other weights."""
    return b.add(node.op, x, weights, bits=bits, **geometry(node))


def geometry(node: Node) -> dict[str, Any]:
    """The public options of a `conv` or `dense`, in JSON's types."""
    names = ("stride", "padding", "dilation", "groups") if node.op == "conv" else ()
    return {name: np.asarray(node.options[name]).tolist() for name in names}


def by_filter(node: Node, values: Array) -> Array:
    """One number for each filter, in a shape that broadcasts to the layer's result."""
    return values.reshape(-1, 1, 1) if node.op == "conv" else values


def window_sums(b: Builder, node: Node, x: int, bits: int) -> int:
    """The sum of all that each filter reads. Filters of one group share the work."""
    groups, (count, size) = node.options.get("groups", 1), filters.filters_of(node).shape
    sums = linear(b, node, x, b.constant(filters.laid_out(node, np.ones((groups, size)))), bits)
    if groups in (1, count):
        return sums
    return b.add("take", sums, b.constant(np.arange(count) // (count // groups)), axis=0)


def _bits(term: Product) -> int:
    return max(term.setting.weight_bits, 2)


def _multiply(
    b: Builder, term: Product, fraction: int, width: int, bits: int
) -> tuple[int, int, Array]:
    """The product's step, that of its weights, and what rounding them takes from its mean."""
    if not isinstance(term, Layer):
        weights = b.secret(filters.rounded(term.weights, fraction, width), width)
        return b.add("multiply", term.x.step, weights, bits=bits), weights, np.zeros(())
    node = term.node
    if term.setting.clusters:
        codebook, indices = filters.clustered(term.weights, term.setting.clusters)
        codebook = filters.rounded(codebook, fraction, width)
        step, weights = _factored(b, term, codebook, indices, width, bits)
        whole = np.take_along_axis(codebook, indices, 1)
    else:
        whole = filters.rounded(term.weights, fraction, width)
        weights = b.secret(filters.laid_out(node, whole), width)
        step = linear(b, node, term.x.step, weights, bits)
    groups = node.options.get("groups", 1)
    means = np.repeat(term.means, whole.shape[1] * groups // len(term.means)).reshape(groups, -1, 1)
    exact, got = (w.reshape(groups, -1, w.shape[1]) @ means for w in (term.weights, whole))
    return step, weights, by_filter(node, np.ravel(exact - np.ldexp(got, -fraction)))


def _factored(
    b: Builder, term: Layer, codebook: Array, indices: Array, width: int, bits: int
) -> tuple[int, int]:
    """Sums each cluster by one-bit selectors, and multiplies only the sums (COINN, 2021).

    Deviation: the first cluster needs no selector, as all inputs meet its weight, and the other
    clusters their distance from it.
    """
    node, x, (count, clusters) = term.node, term.x.step, codebook.shape
    selectors = indices[:, None] == np.arange(1, clusters)[:, None]
    selectors = filters.laid_out(node, selectors.reshape(count * (clusters - 1), -1))
    sums = linear(b, node, x, b.secret(selectors, 1, signed=False), bits)
    axis = 0 if node.op == "conv" else len(node.shape) - 1
    before, after = node.shape[:axis], node.shape[axis + 1 :]
    sums = b.reshaped(sums, (*before, count, clusters - 1, *after))
    distances = (codebook[:, 1:] - codebook[:, :1]).reshape(count, -1, *[1] * len(after))
    parts = b.add("multiply", sums, b.secret(distances, width, signed=False), bits=bits)
    first = b.secret(by_filter(node, codebook[:, 0]), width)
    base = b.add("multiply", window_sums(b, node, x, bits), first, bits=bits)
    return b.add("add", b.add("sum", parts, axis=axis + 1, bits=bits), base, bits=bits), first
