"""Layers of ±1 weights, and signs as one comparison with a private threshold.

This follows Samragh, Hussain, Zhang, Huang and Koushanfar, "On the application of binary neural
networks in oblivious inference" (2021).
"""

from dataclasses import replace

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._compiler import bounds, filters, sums
from hushgate.nn._compiler.builder import Builder, Fixed
from hushgate.nn._compiler.settings import Setting
from hushgate.nn._compiler.sums import Product, Sum
from hushgate.nn._graph import Node
from hushgate.nn._program import MAX_BITS
from hushgate.nn._simulation import convolve

# What multiplies the counts, where no sign follows. It is one product for each result.
_GAIN_BITS = 12


def layer(b: Builder, node: Node, x: Fixed, setting: Setting, is_pooled: bool) -> tuple[Sum, int]:
    """Each filter as its signs times its mean magnitude. Also returns the selectors' step.

    With selectors `s` of 0 or 1, the signs give `2 s·x - 1·x`. Its width cannot overflow.
    """
    weights = filters.filters_of(node)
    gains, is_positive, size = np.abs(weights).mean(1), weights > 0, weights.shape[1]
    reach = max(-b.bounds[x.step][0], b.bounds[x.step][1]) * size
    bits = min(max(bounds.signed_bits((-reach, reach)), 2), MAX_BITS - 1)
    selectors = b.secret(filters.laid_out(node, is_positive), 1, signed=False)
    chosen = sums.linear(b, node, x.step, selectors, bits)
    doubled = b.add("multiply", chosen, b.constant(2), bits=bits)
    counts = b.add("subtract", doubled, sums.window_sums(b, node, x.step, bits), bits=bits)
    gains, bias = sums.by_filter(node, gains), sums.by_filter(node, node.options["bias"])
    if x.is_sign:
        # An input is `2 bit - 1`, but padding is 0, so the -1 counts only inside the image.
        signs = np.where(is_positive, 1.0, -1.0)
        inside = sums.by_filter(node, signs.sum(1))
        if np.any(node.options.get("padding", 0)):
            ones = np.ones((1, *b.shape(x.step)))
            inside = convolve(ones, filters.laid_out(node, signs), node.options)[0]
        if is_pooled and inside.size > len(weights):
            # A pool compares neighbours, so what differs between them cannot wait in the bias.
            doubled = b.add("multiply", counts, b.constant(2), bits=bits + 1)
            counts = b.add("subtract", doubled, b.secret(inside, bits), bits=bits + 1)
        else:
            gains, bias = 2 * gains, bias - gains * inside
    term = Product(
        Fixed(counts, x.fraction),
        place=b.place,
        weights=gains,
        setting=replace(setting, weight_bits=max(_GAIN_BITS, setting.activation_bits)),
        is_rising=True,
        is_exact=x.fraction == 0 and reach <= size,
    )
    return Sum((term,), bias), selectors


def sign(b: Builder, x: Fixed, has_zero: bool) -> Fixed:
    """Of an ordinary number."""
    zero = b.constant(0)
    above = b.add("less", zero, x.step)
    if has_zero:
        return Fixed(b.exact("subtract", above, b.add("less", x.step, zero)), 0)
    return Fixed(above, 0, is_sign=True)


def threshold(b: Builder, term: Product, bias: Array, has_zero: bool) -> Fixed:
    """The sign of `x * weights + bias`, with no product.

    The result is one bit, unless it can be 0: as calibration saw, or as exact counts allow.
    """
    x, (low, high) = term.x, b.bounds[term.x.step]
    gains, bias = np.broadcast_arrays(np.ldexp(term.weights, -x.fraction), bias)
    with np.errstate(all="ignore"):
        roots = np.where(gains == 0, np.where(bias > 0, -np.inf, np.inf), -bias / gains)
    roots = roots.clip(low - 0.5, high + 0.5)
    is_whole = np.abs(roots - np.rint(roots)) < 1e-9
    roots = np.where(is_whole, np.rint(roots), roots)
    is_dead = (gains == 0) & (bias == 0)
    bits = bounds.signed_bits((low - 1, high + 1))
    above = b.add("less", b.secret(np.floor(roots), bits), x.step)
    if has_zero or is_dead.any() or (term.is_exact and is_whole.any()):
        below = b.add("less", x.step, b.secret(np.where(is_dead, low, np.ceil(roots)), bits))
        result = b.exact("subtract", above, below)
        if not term.is_rising:
            result = b.add("multiply", result, b.secret(np.where(gains < 0, -1, 1), 2), bits=2)
            result = b.clamped(result, -1, 1)
        return Fixed(result, 0)
    if not term.is_rising:
        # Which gains are negative is private, so every element takes this step.
        flips = b.secret(gains < 0, 1, signed=False)
        above = b.add("select", flips, b.add("less", above, b.constant(1)), above)
    return Fixed(above, 0, is_sign=True)
