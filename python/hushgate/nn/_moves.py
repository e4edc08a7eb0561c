"""The steps that only rearrange, which read the same in the clear and in secret.

A tensor's first axis is the batch. It has the length 1 if the tensor does not depend on the input.
"""

from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._program import Program, Step

MOVES = frozenset(["reshape", "transpose", "take", "pad", "concatenate"])


def constant(step: Step) -> Array:
    """The values of a `constant` step."""
    return np.array(step.options["values"], np.int64).reshape(1, *step.shape)


def aligned(operands: list[Any], least: int = 0) -> list[Any]:
    """With equally many axes, so that they broadcast sample by sample."""
    count = max(least, *(x.ndim for x in operands))
    return [
        x if x.ndim == count else x.reshape(len(x), *[1] * (count - x.ndim), *x.shape[1:])
        for x in operands
    ]


def move(program: Program, step: Step, operands: list[Any]) -> Any:
    """One of `MOVES`."""
    x, options = operands[0], step.options
    match step.op:
        case "reshape":
            return x.reshape(len(x), *step.shape)
        case "transpose":
            return x.transpose(0, *(axis + 1 for axis in options["axes"]))
        case "take":
            return np.take(x, constant(program.steps[step.inputs[1]])[0], options["axis"] + 1)
        case "pad":
            return np.pad(x, [(0, 0), *options["widths"]])
    rows = max(len(part) for part in operands)
    parts = [np.broadcast_to(part, (rows, *part.shape[1:])) for part in operands]
    return np.concatenate(parts, options["axis"] + 1)
