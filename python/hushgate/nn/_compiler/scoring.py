"""Compares an integer model with the float one on the calibration data."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._compiler.bounds import of_width
from hushgate.nn._compiler.head import Head
from hushgate.nn._compiler.lowering import Lowered
from hushgate.nn._program import Program
from hushgate.nn._simulation import simulate

_ELEMENTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Score:
    """`accuracy` is of the labels, or else of agreement, or else 1 less the error."""

    accuracy: float
    loss: float
    #: Of the scores, relative to their size.
    error: float
    #: By the index of an accumulator, how many of its results wrapped around.
    overflows: Counter[int]


@dataclass(frozen=True)
class Judge:
    """Raw samples, the float model's scores for them, and any true labels."""

    head: Head
    samples: Array
    scores: Array
    labels: Array | None

    @property
    def measure(self) -> str:
        """What a score's `accuracy` is."""
        if self.labels is not None:
            return "accuracy"
        return "agreement" if self.head.has_classes else "closeness"

    @property
    def baseline(self) -> float:
        """The float model's own `accuracy`."""
        if self.labels is None:
            return 1.0
        return float(np.mean(self.head.labels(self.scores) == self.labels))

    def fewer(self, count: int) -> "Judge":
        """With at most `count` samples, evenly spread."""
        if count >= len(self.samples):
            return self
        kept = np.linspace(0, len(self.samples) - 1, count).astype(int)
        labels = None if self.labels is None else self.labels[kept]
        return Judge(self.head, self.samples[kept], self.scores[kept], labels)

    def score(self, lowered: Lowered) -> Score:
        """Runs the model as the protocols would."""
        got, overflows = _run(lowered, self.samples)
        error = self._error(got)
        if self.measure == "closeness":
            return Score(1 - error, error, error, overflows)
        wanted = self.head.labels(self.scores) if self.labels is None else self.labels
        accuracy = float(np.mean(self.head.labels(got) == wanted))
        return Score(accuracy, round(self.baseline - accuracy, 12), error, overflows)

    def _error(self, got: Array) -> float:
        """A label follows the differences between scores, so those are the scores' size."""
        errors, sizes, axis = got - self.scores, self.scores, self.head.axis
        if self.measure != "closeness" and axis is not None:
            sizes = sizes - sizes.mean(axis + 1, keepdims=True)
            if self.head.is_relative:
                errors = errors - errors.mean(axis + 1, keepdims=True)
        elif self.measure == "closeness" and (sizes != sizes[0]).any():
            # Beside a large offset, even a constant would pass for close.
            sizes = sizes - sizes.mean(0)
        error, size = (
            np.linalg.norm(x.reshape(len(x), -1), axis=1).mean() for x in (errors, sizes)
        )
        return float(error / (size or 1))


def _run(lowered: Lowered, samples: Array) -> tuple[Array, Counter[int]]:
    about, b = lowered.architecture, lowered.builder
    # If nothing wraps before an accumulator's last step, that step sees the true sum.
    program, weights, overflows = Program(), b.weights | b.whole_biases, Counter[int]()
    steps = program.steps = list(about.program.steps)
    for place in (place for one in b.accumulators for place in one.steps[:-1]):
        steps[place] = replace(steps[place], options=steps[place].options | {"bits": None})
    ends = {one.steps[-1]: index for index, one in enumerate(b.accumulators)}

    def observe(step: int, exact: Array) -> None:
        if step in ends:
            low, high = of_width(steps[step].options["bits"])
            if exact.min() < low or exact.max() > high:
                overflows[ends[step]] += int(np.count_nonzero((exact < low) | (exact > high)))

    rows, parts = max(1, _ELEMENTS_AT_ONCE // max(s.size for s in steps if s.varies)), []
    for start in range(0, len(samples), rows):
        x = about.encode(samples[start : start + rows])
        parts.append(simulate(program, weights, x, lowered.scores.step, observe))
    return np.ldexp(np.concatenate(parts).astype(np.float64), -lowered.scores.fraction), overflows
