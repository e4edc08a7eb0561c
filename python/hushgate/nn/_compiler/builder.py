"""Writes a program, and keeps track of what its integers stand for."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._errors import InputError
from hushgate.nn._compiler import bounds
from hushgate.nn._compiler.bounds import Bounds
from hushgate.nn._program import MAX_BITS, Program
from hushgate.nn._simulation import wrapped


@dataclass(frozen=True)
class Fixed:
    """A step whose integer `n` stands for `n / 2**fraction`."""

    step: int
    fraction: int
    #: Whether it has more precision than a product should read.
    is_wide: bool = False
    #: Whether its width has headroom, so that half a step can be added within it.
    has_room: bool = False
    #: A `weights` step that was added to it, and that nothing else depends on.
    bias: int | None = None
    #: Whether it is instead one bit, of which 0 stands for -1.
    is_sign: bool = False


@dataclass(frozen=True)
class Accumulator:
    """A sum whose width comes from calibration, so that it can overflow."""

    #: Of the graph's nodes that add to it.
    places: tuple[int, ...]
    #: Only the last can overflow. Partial sums wrap around harmlessly.
    steps: tuple[int, ...]
    bits: int
    fraction: int


def fraction_for(peak: float, bits: int) -> int:
    """The most fractional bits with which `peak` is at most `2**bits`."""
    return bits - math.ceil(math.log2(peak)) if peak > 0 else bits


class Builder:
    """A program and its weights. Steps are known by their places."""

    def __init__(self) -> None:
        self.program = Program()
        self.weights: dict[int, Array] = {}
        #: Biases before they wrap around. They give the same results, and show true overflows.
        self.whole_biases: dict[int, Array] = {}
        self.bounds: list[Bounds] = []
        self.accumulators: list[Accumulator] = []
        #: The node that is being lowered, and that of each step so far.
        self.place, self.places = 0, list[int]()

    def shape(self, step: int) -> Shape:
        """For one sample."""
        return self.program.steps[step].shape

    def add(self, op: str, *inputs: int, **options: Any) -> int:
        """As `Program.add`."""
        step = self.program.add(op, *inputs, **options)
        self.bounds.append(bounds.of_step(self.program, self.program.steps[step], self.bounds))
        self.places.append(self.place)
        return step

    def constant(self, values: Any) -> int:
        """Public integers."""
        array = np.asarray(values)
        return self.add(
            "constant", shape=list(array.shape), values=[int(one) for one in array.flat]
        )

    def secret(self, values: Array, bits: int, signed: bool = True) -> int:
        """The owner's integers, which fit the width."""
        step = self.add("weights", shape=list(values.shape), bits=bits, signed=signed)
        self.weights[step] = values.astype(np.min_scalar_type(-(1 << bits - signed)))
        return step

    def set_bias(self, step: int, values: Array) -> None:
        """Gives values to a `weights` step that is only added to a sum of its own width."""
        self.whole_biases[step] = np.ravel(values).astype(np.int64)
        bits = self.program.steps[step].options["bits"]
        self.weights[step] = wrapped(self.whole_biases[step], bits)

    def exact(self, op: str, *inputs: int, terms: int = 1, **options: Any) -> int:
        """An arithmetic step that is wide enough never to wrap around."""
        bits = bounds.signed_bits(bounds.unwrapped(op, [self.bounds[x] for x in inputs], terms))
        if bits > MAX_BITS:
            raise InputError(f"it needs numbers of {bits} bits, and the limit is {MAX_BITS}")
        return self.add(op, *inputs, bits=max(bits, 2), **options)

    def plus(self, step: int, number: int) -> int:
        """The exact sum with a public number."""
        return self.exact("add", step, self.constant(number)) if number else step

    def times(self, step: int, number: int) -> int:
        """The exact product with a public number."""
        return step if number == 1 else self.exact("multiply", step, self.constant(number))

    def total(self, step: int, axis: int) -> int:
        """The exact sum along an axis, which goes."""
        return self.exact("sum", step, terms=self.shape(step)[axis], axis=axis)

    def shifted(self, step: int, amount: int) -> int:
        """Floors."""
        return self.add("shift_right", step, amount=min(amount, MAX_BITS)) if amount else step

    def reshaped(self, step: int, shape: Shape) -> int:
        """The step itself, if it has that shape."""
        is_same = self.shape(step) == tuple(shape)
        return step if is_same else self.add("reshape", step, shape=[int(n) for n in shape])

    def clamped(self, step: int, low: float, high: float) -> int:
        """Compares only with an end that can be passed. An end may be infinite."""
        if low > self.bounds[step][0]:
            step = self.add("maximum", step, self.constant(round(low)))
        if high < self.bounds[step][1]:
            step = self.add("minimum", step, self.constant(round(high)))
        return step

    def number(self, x: Fixed) -> Fixed:
        """With signs as -1 and 1."""
        return Fixed(self.plus(self.times(x.step, 2), -1), 0) if x.is_sign else x

    def narrowed(self, x: Fixed, fraction: int) -> Fixed:
        """Rounded to the nearest, if it has more fractional bits than `fraction`."""
        step, bits = x.step, bounds.signed_bits(self.bounds[x.step])
        amount = min(x.fraction - fraction, bits - 2)
        if amount <= 0:
            return Fixed(step, x.fraction, is_sign=x.is_sign)
        half = 1 << amount - 1
        if x.bias is not None:
            self.set_bias(x.bias, self.whole_biases[x.bias] + half)
        elif x.has_room:
            step = self.add("add", step, self.constant(half), bits=bits)
        else:
            step = self.plus(step, half)
        return Fixed(self.shifted(step, amount), x.fraction - amount)

    def rescaled(self, x: Fixed, fraction: int) -> Fixed:
        """With exactly so many fractional bits."""
        x = self.narrowed(self.number(x), fraction)
        if x.fraction > fraction:
            return Fixed(self.shifted(x.step, x.fraction - fraction), fraction)
        return replace(x, step=self.times(x.step, 1 << fraction - x.fraction), fraction=fraction)


def public_factors(values: Any, bits: int) -> tuple[Array, int]:
    """As integers of at most `bits` bits and a sign, and the fewest fractional bits that do."""
    fraction = fraction_for(float(np.abs(values).max()), bits)
    whole = np.rint(np.ldexp(values, fraction)).astype(np.int64)
    joined = int(np.bitwise_or.reduce(whole, None))
    spare = (joined & -joined).bit_length() - 1 if joined else fraction
    return whole >> max(spare, 0), fraction - spare
