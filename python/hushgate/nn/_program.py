"""A quantised model's architecture: integer steps, with shapes and widths but no weights.

It is all that a client learns of a model. A client rebuilds it through `Program.add`, so one set of
checks serves the compiler, files and peers.

A program describes one sample, so no shape and no axis counts the batch. Operands broadcast as in
NumPy. A step with `bits` is exact, and then wraps around into a signed integer of that width.

| `op` | Inputs | Options |
|---|---|---|
| `input`, `weights` | | `shape`, `bits`, `signed`: the client's, and the owner's |
| `constant` | | `shape`, `values`: public, in a flat list |
| `conv` | `(channels, y, x)`, kernels | `stride`, `padding`, `dilation`, `groups`, `bits` |
| `dense` | `(..., n)`, `(n, m)` | `bits`; like kernels, the matrix does not depend on the input |
| `matmul` | two of at least two dimensions | `bits` |
| `add`, `subtract`, `multiply`, `floor_divide` | two | `bits`; a quotient by 0 is 0 |
| `shift_right` | x | `amount`; it floors |
| `maximum`, `minimum`, `less` | two | |
| `select` | a condition, and the values if it is and is not other than 0 | |
| `lookup` | a constant vector, indices | an index outside it gives 0; a negative one counts back |
| `sum` | x | `axis`, which goes, and `bits` |
| `max`, `argmax` | x | `axis`, which goes |
| `reshape` | x | `shape` |
| `transpose` | x | `axes` |
| `take` | x, constant indices of any shape | `axis`, which their shape replaces |
| `pad` | x | `widths`: a pair for each axis, of zeros |
| `concatenate` | any | `axis` |
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushgate._array.clear import Shape
from hushgate._errors import InputError
from hushgate.nn._shapes import MAX_BITS, Flaw, footprint, result_shape

MAX_STEPS = 50_000
#: Of all steps together.
MAX_OPERANDS = 1 << 18
#: A step's footprint: of any, and of one that depends on the input. At 32 bits an element, the
#: second fills the largest secret array.
MAX_TENSOR, MAX_ACTIVATION = 1 << 27, 1 << 25
#: The footprints of all steps that depend on the input, and of all others.
MAX_ACTIVATIONS, MAX_WEIGHTS = 1 << 29, 1 << 29
#: A lookup takes one for each pair of an entry and an index.
MAX_PRODUCTS = 1 << 37
MAX_CONSTANTS = 1 << 21

__all__ = ["MAX_BITS", "Program", "Step"]


@dataclass(frozen=True)
class Step:
    """One operation, and the tensor that it makes."""

    op: str
    inputs: tuple[int, ...]
    options: dict[str, Any]
    shape: Shape
    #: Whether it depends on the client's input.
    varies: bool

    @property
    def size(self) -> int:
        """The elements for one sample."""
        return math.prod(self.shape)


class Program:
    """Steps are known by their places. The first is the only `input`."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._totals = Counter[str]()

    def add(self, op: str, *inputs: int, **options: Any) -> int:
        """Checks a step, appends it, and returns its place. Options are in JSON's types."""
        place = len(self.steps)
        try:
            if self._totals["operands"] + len(inputs) > MAX_OPERANDS:
                raise Flaw(f"it is over the limit of {MAX_OPERANDS:,} inputs of steps")
            if not all(type(one) is int and 0 <= one < place for one in inputs):
                raise Flaw("it reads a step that does not come before it")
            if (op == "input") != (place == 0):
                raise Flaw("the input is the first step, and no other")
            operands = [self.steps[one] for one in inputs]
            shape = result_shape(op, operands, options)
            varies = op == "input" or any(operand.varies for operand in operands)
            step = Step(op, inputs, options, shape, varies)
            self._count(step)
        except Flaw as flaw:
            raise InputError(f"step {place} ({op!a:.30}) of the model: {flaw}") from None
        self.steps.append(step)
        return place

    def constant(self, values: Any) -> int:
        """Appends public integers."""
        array = np.asarray(values, np.int64)
        return self.add("constant", shape=list(array.shape), values=array.ravel().tolist())

    def products(self, step: Step) -> int:
        """The multiplications of a `conv`, `dense` or `matmul`, for one sample; otherwise 0."""
        if step.op not in ("conv", "dense", "matmul"):
            return 0
        left, right = (self.steps[one].shape for one in step.inputs)
        return step.size * (math.prod(right[1:]) if step.op == "conv" else left[-1])

    def footprint(self, step: Step) -> int:
        """The greatest of its result, its operands and their padded or broadcast forms."""
        return footprint(step, [self.steps[one] for one in step.inputs])

    def rows_within(self, elements: int, *outputs: int) -> int:
        """How many samples may run together, if no footprint is to pass so many elements."""
        sizes = (self.footprint(step) for _, step, _ in self.schedule(*outputs) if step.varies)
        return max(1, elements // max(sizes, default=1))

    def schedule(self, *outputs: int) -> Iterator[tuple[int, Step, list[int]]]:
        """The steps that `outputs` need, each with the places that nothing reads after it."""
        last_reader = dict.fromkeys(outputs, len(self.steps))
        for place in reversed(range(len(self.steps))):
            for one in self.steps[place].inputs if place in last_reader else ():
                last_reader.setdefault(one, place)
        for place in sorted(last_reader):
            step = self.steps[place]
            yield place, step, [one for one in set(step.inputs) if last_reader[one] == place]

    def to_json(self) -> list[Any]:
        """The steps, in JSON's types."""
        return [[step.op, list(step.inputs), step.options] for step in self.steps]

    @classmethod
    def from_json(cls, steps: Any) -> "Program":
        """Undoes `to_json`, for anything that a file or a peer may hold."""
        program = cls()
        for step in steps if isinstance(steps, list) and steps else [None]:
            match step:
                case [str(op), list(inputs), dict(options)] if not options.keys() & {"self", "op"}:
                    program.add(op, *inputs, **options)
                case _:
                    raise InputError("the model's steps are malformed")
        return program

    def _count(self, step: Step) -> None:
        totals, size = self._totals, self.footprint(step)
        totals["operands"] += len(step.inputs)
        totals["activations" if step.varies else "weights"] += size
        totals["products"] += self.products(step)
        if step.op == "lookup":
            totals["products"] += step.size * self.steps[step.inputs[0]].size
        totals["constants"] += step.size * (step.op == "constant")
        for count, limit, what in [
            (len(self.steps) + 1, MAX_STEPS, "steps"),
            (size, MAX_ACTIVATION if step.varies else MAX_TENSOR, "elements in one tensor"),
            (totals["activations"], MAX_ACTIVATIONS, "activations"),
            (totals["weights"], MAX_WEIGHTS, "weights"),
            (totals["products"], MAX_PRODUCTS, "multiplications"),
            (totals["constants"], MAX_CONSTANTS, "public constants"),
        ]:
            if count > limit:
                raise Flaw(f"it is over the limit of {limit:,} {what}")
