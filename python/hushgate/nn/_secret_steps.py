"""A program's steps on secret arrays. Each tensor's first axis is the batch."""

from typing import Any

import numpy as np

from hushgate._array import dtypes, layers, steps
from hushgate._array.dtypes import BOOL, INT64, DType
from hushgate._array.secret import SecretArray
from hushgate._session import Session
from hushgate.nn._moves import MOVES, aligned, constant, move
from hushgate.nn._program import Program, Step


def type_of(step: Step) -> DType:
    """Only live bits cost anything, so what cannot overflow is simply an `int64`."""
    kind = "i" if step.options.get("signed", True) else "u"
    return dtypes.of_width(kind, step.options["bits"]) if "bits" in step.options else INT64


def compute(s: Session, program: Program, step: Step, operands: list[Any]) -> Any:
    """A step that is no input. A constant stays a NumPy array, so that it folds into the gates."""
    if step.op == "constant":
        return constant(step)
    if step.op in ("conv", "dense", "matmul", "lookup", "concatenate") or not any(
        isinstance(one, SecretArray) for one in operands
    ):
        operands = [one if isinstance(one, SecretArray) else s.constant(one) for one in operands]
    x, ty, options = operands[0], type_of(step), step.options
    if step.op == "concatenate":
        operands = [steps.convert(one, INT64) for one in operands]
    if step.op in MOVES:
        return move(program, step, operands)
    match step.op:
        case "conv":
            stride, edges, gaps = (options[name] for name in ("stride", "padding", "dilation"))
            kernels, groups = operands[1][0], options["groups"]
            return layers.convolve_exactly(x, kernels, stride, edges, gaps, groups, ty)
        case "dense":
            product = steps.matmul(x.reshape(-1, x.shape[-1]), operands[1][0], ty)
            return product.reshape(len(x), *step.shape)
        case "matmul":
            left, right = aligned(operands)
            return steps.matmul(left, right, ty)
        case "shift_right":
            return steps.apply("shift_right", ty, x, options["amount"])
        case "less":
            return steps.apply("less", BOOL, *aligned(operands))
        case "lookup":
            return x[0][steps.convert(operands[1], INT64)]
        case "sum" | "max":
            rows = np.moveaxis(x, options["axis"] + 1, -1)
            op = "add" if step.op == "sum" else "maximum"
            return steps.reduce(op, rows, (len(x), *step.shape), ty)
        case "argmax":
            return np.argmax(steps.convert(x, INT64), options["axis"] + 1)
    return steps.apply(step.op, ty, *aligned(operands))
