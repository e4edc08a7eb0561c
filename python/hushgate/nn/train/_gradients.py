"""Runs a program with the simulation's own integers, and gives each step a gradient.

A step's value always comes from `_simulation.compute`. Its gradient is that of the same step on
real numbers, so flooring is passed straight through (Bengio and others, 2013).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from hushgate._array.clear import Array
from hushgate.nn._moves import aligned, constant
from hushgate.nn._program import Program, Step
from hushgate.nn._simulation import compute, wrapped

# The part of its range that a tensor is drawn back into, once it overflows.
_SAFE = 0.75
_RING = ("add", "subtract", "multiply", "sum")
_ELEMENTWISE = {
    "add": torch.add,
    "subtract": torch.sub,
    "multiply": torch.mul,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "matmul": torch.matmul,
}


@dataclass(frozen=True)
class Value:
    """A tensor whose first axis is the batch: as integers, and as floats that carry gradients."""

    exact: Array
    soft: torch.Tensor

    @classmethod
    def of(cls, exact: Array, like: torch.Tensor | None = None) -> "Value":
        """With the gradient of `like`."""
        floats = torch.from_numpy(np.ascontiguousarray(exact, np.float32))
        return cls(exact, floats if like is None else _Straight.apply(like, floats))


class _Straight(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, like: torch.Tensor, floats: torch.Tensor) -> torch.Tensor:
        return floats

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradient, None


class Differentiable:
    """The steps that lead to `output`."""

    def __init__(self, program: Program, output: int) -> None:
        self.program, self.output = program, output
        self.schedule = list(program.schedule(output))
        self.readers: dict[int, list[int]] = {place: [] for place, _, _ in self.schedule}
        for place, step, _ in self.schedule:
            for one in step.inputs:
                self.readers[one].append(place)

    def __call__(
        self,
        weights: Mapping[int, Value],
        x: Array,
        observe: Callable[[int, Array], None] | None = None,
    ) -> tuple[Value, torch.Tensor]:
        """The output for the integer samples `x`, and how much overflows in a mean sample.

        `observe` sees each step's place and its result, before that wraps around.
        """
        values, excess = dict[int, Value](), torch.zeros(())
        for place, step, done in self.schedule:
            if step.op in ("input", "weights"):
                value = Value.of(x.astype(np.int64)) if step.varies else weights[place]
            else:
                value = self._step(place, step, [values[one] for one in step.inputs])
            if observe is not None:
                observe(place, value.exact)
            bits = step.options.get("bits") if step.inputs else None
            if bits is not None and not self._is_partial(place, bits):
                value, beyond = _wrap(value, bits)
                if not self._is_field(step):
                    excess = excess + beyond
            values[place] = value
            for one in done:
                del values[one]
        return values[self.output], excess / len(x)

    def _is_partial(self, place: int, bits: int) -> bool:
        """Whether all its readers wrap around as it would. It then leaves that to them.

        The result is the same, and a partial sum that later terms bring back is no overflow.
        """
        readers = [(one, self.program.steps[one]) for one in self.readers[place]]
        return bool(readers) and all(
            self._is_partial(one, bits)
            if step.op == "reshape"
            else step.op in _RING and step.options["bits"] == bits
            for one, step in readers
        )

    def _is_field(self, step: Step) -> bool:
        """Whether it wraps around on purpose, to take the low bits of a table's entry."""
        first, last = (self.program.steps[step.inputs[at]] for at in (0, -1))
        return (step.op, first.op, last.options.get("values")) == ("add", "lookup", [0])

    def _step(self, place: int, step: Step, operands: list[Value]) -> Value:
        steps = self.program.steps
        exact = compute(self.program, step, [one.exact for one in operands])
        # A comparison that chooses a branch is no activation, and the branch has the gradient.
        chooses = step.op == "less" and any(
            steps[one].op == "select" and steps[one].inputs[0] == place
            for one in self.readers[place]
        )
        has_gradient = any(one.soft.requires_grad for one in operands)
        if not has_gradient or chooses or step.op == "argmax" or self._is_field(step):
            return Value.of(exact)
        return Value.of(exact, _on_reals(self.program, step, [one.soft for one in operands]))


def _wrap(value: Value, bits: int) -> tuple[Value, torch.Tensor | float]:
    """Also returns how far the elements lie beyond the safe range, if any overflows.

    An element that overflowed has the wrong sign, so the loss would drive it further out. It gets
    only the gradient of that distance.
    """
    end = 1 << bits - 1
    if -end <= value.exact.min() and value.exact.max() < end:
        return value, 0.0
    exact = wrapped(value.exact, bits)
    is_outside = torch.from_numpy(np.ascontiguousarray(exact != value.exact))
    beyond = (value.soft.abs() / end - _SAFE).relu().sum()
    return Value.of(exact, value.soft * ~is_outside), beyond


def _on_reals(program: Program, step: Step, operands: list[torch.Tensor]) -> torch.Tensor:
    x, options = operands[0], step.options
    axis = options.get("axis", 0) + 1
    if step.op in _ELEMENTWISE:
        return _ELEMENTWISE[step.op](*aligned(operands))
    match step.op:
        case "conv":
            stride, dilation, groups = (options[key] for key in ("stride", "dilation", "groups"))
            padded = _padded(x, options["padding"])
            return functional.conv2d(padded, operands[1][0], None, stride, 0, dilation, groups)
        case "dense":
            return x @ operands[1][0]
        case "floor_divide":
            top, bottom = aligned(operands)
            return top * (bottom != 0) / torch.where(bottom == 0, 1, bottom)
        case "shift_right":
            return x * 2.0 ** -options["amount"]
        case "less":
            left, right = aligned(operands)
            # A ramp as wide as the values' spread, as `hardtanh` is after a normalisation.
            gap = right - left - 0.5
            return (gap / (2 * gap.detach().std(correction=0)).clamp(min=1)).clamp(-0.5, 0.5)
        case "select":
            condition, yes, no = aligned(operands)
            return torch.where(condition != 0, yes, no)
        case "lookup":
            table, indices = constant(program.steps[step.inputs[0]])[0], operands[1]
            slopes = np.gradient(table.astype(float)) if len(table) > 1 else np.zeros(1)
            is_inside = (indices >= -len(table)) & (indices < len(table))
            return indices * is_inside * torch.tensor(slopes).float()[indices.long() * is_inside]
        case "sum":
            return x.sum(axis)
        case "max":
            return x.amax(axis)
        case "reshape":
            return x.reshape(len(x), *step.shape)
        case "transpose":
            return x.permute(0, *(one + 1 for one in options["axes"]))
        case "take":
            indices = torch.from_numpy(constant(program.steps[step.inputs[1]]).ravel())
            return x.index_select(axis, indices).reshape(len(x), *step.shape)
        case "pad":
            return _padded(x, options["widths"])
        case "concatenate":
            rows = max(len(part) for part in operands)
            return torch.cat([part.expand(rows, *part.shape[1:]) for part in operands], axis)
    raise NotImplementedError(f"the step {step.op} has no gradient")


def _padded(x: torch.Tensor, widths: list[list[int]]) -> torch.Tensor:
    return functional.pad(x, [edge for pair in reversed(widths) for edge in pair])
