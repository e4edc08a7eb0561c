"""Fine-tunes a compiled model against its own flooring, overflow and clusters.

The aim is that of Hussain and others, "COINN" (2021). Deviation: descent runs on the integer
program, not on a float model that is quantised again, so the architecture cannot change.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.nn import functional

from hushgate._array.clear import Array
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate.nn._architecture import Architecture
from hushgate.nn._model import Model
from hushgate.nn._samples import from_files
from hushgate.nn._secret_steps import type_of
from hushgate.nn._simulation import simulate
from hushgate.nn.train._descent import Descent, Progress, as_answers, as_labels
from hushgate.nn.train._gradients import Differentiable
from hushgate.nn.train._latent import Latent

# In the loss, of each element's distance from the safe range, in halves of the whole range.
_OVERFLOW_WEIGHT = 1.0
# Without it, the best scale for scores that are all right would be infinite.
_SMOOTHING = 0.01
_PROBE_SAMPLES = 64

#: The loss, from a step's values for a batch, and the batch's places among the samples.
_Error: TypeAlias = Callable[[torch.Tensor, Array], torch.Tensor]


def fine_tune(
    model: Model,
    x: Any,
    labels: Any = None,
    *,
    targets: Any = None,
    epochs: int = 3,
    batch_size: int = 64,
    rate: float = 0.02,
    progress: Progress | None = None,
) -> Model:
    """A model with the same architecture and cost, whose weights suit the samples `x` better.

    `x` is as for `simulate`. Give its `labels`, or the `targets` that its logits should come near.
    `rate` is relative to the size of each tensor. `progress` is told each epoch's number and loss.
    """
    descent = Descent(epochs, batch_size, rate, progress)
    if not isinstance(model, Model):
        raise InputError("`fine_tune` takes a model from `nn.compile` or `nn.Model.load`")
    if (labels is None) == (targets is None):
        raise InputError("`fine_tune` takes either `labels` or `targets`")
    about = model._architecture
    samples = about.encode(from_files(x, about)).astype(type_of(about.program.steps[0]).numpy)
    if not len(samples):
        raise InputError("there are no samples to train on")
    count = len(samples)
    goal = _Labels(about, labels, count) if targets is None else _Targets(about, targets, count)

    def outputs(weights: dict[int, Array]) -> torch.Tensor:
        return torch.from_numpy(simulate(about.program, weights, samples, goal.step)).float()

    before, network = outputs(model._weights), Differentiable(about.program, goal.step)
    error_of = goal.measure(before)
    probe = samples[torch.randperm(count)[:_PROBE_SAMPLES].numpy()]
    latent = Latent(network, model._weights, probe)
    with torch.enable_grad():
        if not network(latent.values(), probe[:1])[0].soft.requires_grad:
            raise InputError("the model has no weights that a gradient reaches")

    def loss_of(batch: Array) -> torch.Tensor:
        output, excess = network(latent.values(), samples[batch])
        return error_of(output.soft, batch) + _OVERFLOW_WEIGHT * excess

    # With few bits the loss jumps as weights cross their steps, so the last epoch may not be best.
    everything = np.arange(count)
    best, least = model._weights, error_of(before, everything)
    for _ in descent.epochs_of(latent.parameters, count, loss_of, latent.clip):
        weights = model._weights | latent.integers()
        if (error := error_of(outputs(weights), everything)) < least:
            best, least = weights, error
    if best is model._weights:
        warn("no epoch lowered the loss, so the weights are unchanged; try another `rate`")
    return Model(about, best)


class _Labels:
    """Cross-entropy, on the scores that the label is taken from: before any last softmax."""

    def __init__(self, about: Architecture, labels: Any, count: int) -> None:
        steps = about.program.steps
        choice = steps[about.label]
        while choice.op == "reshape":
            choice = steps[choice.inputs[0]]
        self.step, self._axis = choice.inputs[-1], choice.options.get("axis")
        self._labels = as_labels(labels, count, steps[about.label].shape, about.classes)
        self._fraction = about.logits_fraction if self.step == about.logits else None

    def measure(self, scores: torch.Tensor) -> _Error:
        """A model states the scale only of its logits. Other scores get the one that fits best."""
        fraction, everything = self._fraction, np.arange(len(scores))
        if fraction is None:
            spread = int(scores.std(correction=0)).bit_length()
            fraction = min(
                range(spread - 5, spread + 1),
                key=lambda one: float(self._error(scores * 2.0**-one, everything, _SMOOTHING)),
            )
        scale = 2.0**-fraction
        return lambda scores, batch: self._error(scores * scale, batch, 0)

    def _error(self, scores: torch.Tensor, batch: Array, smoothing: float) -> torch.Tensor:
        if self._axis is None:
            rows = functional.pad(scores.reshape(-1, 1), (1, 0))
        else:
            rows = scores.movedim(self._axis + 1, -1).flatten(0, -2)
        return functional.cross_entropy(
            rows, self._labels[batch].ravel(), label_smoothing=smoothing
        )


class _Targets:
    """The mean squared error of the logits, as a part of the targets' variance."""

    def __init__(self, about: Architecture, targets: Any, count: int) -> None:
        self.step = about.logits
        values = as_answers(targets, count, about.program.steps[self.step].shape, "targets")
        self._targets = torch.from_numpy(np.ldexp(values.astype(float), about.logits_fraction))

    def measure(self, _: torch.Tensor) -> _Error:
        """As `_Labels.measure`."""
        variance = max(float(self._targets.var(correction=0)), 1)
        return lambda logits, batch: (logits - self._targets[batch]).square().mean() / variance
