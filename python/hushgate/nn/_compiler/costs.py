"""Estimates what one sample costs, from shapes and widths alone.

The forms follow the protocols (docs/shares.md, docs/rlwe.md). The constants were fitted to runs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushgate.nn._compiler.bounds import Bounds, live_bits
from hushgate.nn._program import Program, Step

_DEGREE = 4096
# What a ciphertext's modulus needs beside the ring and the weights, and a reply beside the ring.
_NOISE_BITS, _MASK_BITS = 60, 10
# For each bit that is compared.
_COMPARISON_BYTES, _COMPARISON_TRANSFERS = 1.0, 1.5
# Few transfers come from SoftSpoken. Many pay for Ferret's start instead.
_EARLY_TRANSFER_BYTES, _FERRET_BYTES, _FERRET_TRANSFER_BYTES = 5.0, 2e6, 0.1
_PRODUCT_TRANSFER_BYTES = 2.0
# With so many results, a circuit adds products to a running total instead of in a tree.
_CHAINED_RESULTS = 128
_SESSION_BYTES = 1e5


@dataclass(frozen=True)
class Cost:
    """Bytes in both directions under `auto` on a slow network, and AND gates in a circuit."""

    bytes: float = 0
    and_gates: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.bytes + other.bytes, self.and_gates + other.and_gates)

    def under(self, protocol: str) -> float:
        """What to make small. Under `auto`, gates only break ties."""
        return self.bytes + self.and_gates * 1e-6 if protocol == "auto" else self.and_gates


@dataclass(frozen=True)
class _Work:
    """The price of a transfer depends on how many the whole model takes."""

    bytes: float = 0
    transfers: float = 0
    and_gates: float = 0

    def __add__(self, other: "_Work") -> "_Work":
        return _Work(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __mul__(self, count: int) -> "_Work":
        return _Work(*(part * count for part in vars(self).values()))


def step_costs(program: Program, bounds: Sequence[Bounds], output: int) -> dict[int, Cost]:
    """By place, for the steps that `output` needs. The session's set-up counts at the input."""
    work = {
        place: _work(program, step, [bounds[one] for one in step.inputs], live_bits(bounds[place]))
        for place, step, _ in program.schedule(output)
        if step.varies and step.inputs
    }
    transfers = max(sum(one.transfers for one in work.values()), 1)
    price = min(_EARLY_TRANSFER_BYTES, _FERRET_TRANSFER_BYTES + _FERRET_BYTES / transfers)
    costs = {at: Cost(one.bytes + one.transfers * price, one.and_gates) for at, one in work.items()}
    return {0: Cost(_SESSION_BYTES), **costs}


def _work(program: Program, step: Step, bounds: list[Bounds], ring: int) -> _Work:
    operands, widths = [program.steps[one] for one in step.inputs], list(map(live_bits, bounds))
    first, widest = operands[0], max(widths)
    is_public = any(one.op == "constant" for one in operands)
    match step.op:
        case "conv" | "dense" | "matmul":
            return _linear(program, step, widths, ring)
        case "add" | "subtract":
            return _Work(and_gates=ring) * step.size
        case "sum":
            return _Work(and_gates=min(widest + 1, ring)) * (first.size - step.size)
        case "multiply" if is_public:
            values = next(one for one in operands if one.op == "constant").options["values"]
            return _Work(and_gates=min(abs(values[0]).bit_count() - 1, 4) * ring) * step.size
        case "multiply":
            chosen = 2 * ring if all(one.varies for one in operands) else widths[1]
            return _Work(chosen * ring / 12, chosen, _product_gates(*widths)) * step.size
        case "less":
            return _comparison(widest) * step.size
        case "maximum" | "minimum":
            # Against 0, a circuit needs only the sign.
            gates = _Work(and_gates=-widest * ((0, 0) in bounds))
            return (_comparison(widest) + _selection(widest) + gates) * step.size
        case "max" | "argmax":
            return (_comparison(widest + 1) + _selection(widest)) * (first.size - step.size)
        case "select":
            return _selection(ring) * step.size
        case "shift_right":
            # Shares are compared in the bits that go, and in all if the sign is not known.
            carry = _comparison(step.options["amount"] if bounds[0][0] >= 0 else widest)
            return (
                carry + _selection(widest) + _Work(and_gates=-carry.and_gates - widest)
            ) * step.size
        case "lookup":
            return _circuit(first.size * 0.6 + 2 * widest) * step.size
        case "floor_divide":
            return _circuit(widths[0] * widths[1] * 2) * step.size
    return _Work()


def _comparison(bits: int) -> _Work:
    return _Work(_COMPARISON_BYTES, _COMPARISON_TRANSFERS, 1) * bits


def _selection(bits: int) -> _Work:
    return _Work((bits + 1) / 4, 2, bits)


def _circuit(gates: float) -> _Work:
    return _Work(gates / 2, 2 * gates, gates)


def _product_gates(one: int, other: int) -> float:
    """Of a product and its share of the sum."""
    if min(one, other) == 1:
        return 2 * max(one, other) + 0.3
    return ((one + 2) * (other + 2) - 6) * (0.85 if min(one, other) >= 10 else 1)


def _linear(program: Program, step: Step, widths: list[int], ring: int) -> _Work:
    """By transfers or by RLWE, whichever sends less."""
    x, w = (program.steps[one] for one in step.inputs)
    products = program.products(step)
    gates = widths[0] if w.op == "constant" else _product_gates(*widths)
    if step.size >= _CHAINED_RESULTS:
        alone = sum(widths) - (min(widths) == 1)
        gates += max(min(ring - alone, math.log2(products / step.size) - 1.5), 0)
    gates *= products * _inside(x, w, step)
    if w.op == "constant":
        return _Work(and_gates=gates)
    terms = 1 + (x.varies and w.varies)
    chosen = ring if terms == 2 else widths[x.varies]
    transfers = (w if x.varies else x).size * chosen
    by_transfers = _Work(products * chosen * (ring - chosen / 2) / 8, transfers)

    groups = step.options.get("groups", 1)
    if step.op == "conv":
        phases = math.prod(map(min, step.options["stride"], w.shape[2:]))
        spans = zip(step.shape[1:], w.shape[2:], step.options["stride"], strict=True)
        pixels = math.prod(size + (kernel - 1) // stride for size, kernel, stride in spans)
        reads, writes = w.shape[1] * phases, w.shape[0] // groups
    else:
        reads, writes, pixels = x.shape[-1], step.shape[-1], step.size // step.shape[-1]
    up, down = (ring + chosen + _NOISE_BITS) / 8, (ring + _MASK_BITS) / 8
    # A polynomial holds some channels of the input and some of the result, for all their pixels.
    room = max(_DEGREE // pixels, 1)
    blocks = min(
        math.ceil(reads / part) * up + math.ceil(writes / (room // part)) * down
        for part in {min(room, math.ceil(reads / count)) for count in range(1, min(reads, 256) + 1)}
        | {1}
    )
    by_rlwe = _Work(groups * blocks * max(_DEGREE, pixels) + step.size * (ring + 3) / 8)
    cheaper = min(
        by_transfers, by_rlwe, key=lambda one: one.bytes + one.transfers * _PRODUCT_TRANSFER_BYTES
    )
    return cheaper * terms + _Work(and_gates=gates)


def _inside(x: Step, w: Step, step: Step) -> float:
    """The part of a layer's products that read no padding, and so are not free in a circuit."""
    part = 1.0
    for axis in (0, 1) if step.op == "conv" else ():
        stride, gap, edges = (step.options[key][axis] for key in ("stride", "dilation", "padding"))
        starts = np.arange(step.shape[axis + 1]) * stride - edges[0]
        places = starts[:, None] + np.arange(w.shape[axis + 2]) * gap
        part *= float(np.mean((places >= 0) & (places < x.shape[axis + 1])))
    return part
