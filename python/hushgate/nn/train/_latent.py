"""Real numbers that descent moves, and that are rounded to a model's integer weights."""

from collections.abc import Mapping

import numpy as np
import torch

from hushgate._array.clear import Array
from hushgate.nn._moves import MOVES
from hushgate.nn._secret_steps import type_of
from hushgate.nn._simulation import wrapped
from hushgate.nn.train._gradients import Differentiable, Value

_PRODUCTS = ("conv", "dense", "matmul", "multiply")
# Rounding has lost where each weight lay within its step. Spreading them over nearly all of it
# lets a few cross early, where otherwise none would until many did at once.
_SPREAD = 0.98
# A cluster's weight stands for many, whose changes add up.
_CODEBOOK_RATE = 0.1


class Latent:
    """All weights of a program. Each parameter counts in its tensor's own `unit`, so that one rate
    suits 2-bit kernels and 30-bit biases."""

    def __init__(self, network: Differentiable, weights: Mapping[int, Array], probe: Array) -> None:
        """`probe` is a batch of integer samples."""
        steps = network.program.steps
        places = [place for place, step, _ in network.schedule if step.op == "weights"]
        self._first = {place: weights[place].astype(np.int64)[None] for place in places}
        self._ends = {
            place: (type_of(steps[place]).min, type_of(steps[place]).max) for place in places
        }
        self._turns: dict[int, Array | int] = dict.fromkeys(places, 0)
        self._units = {place: max(_size(self._first[place]), 1) for place in places}
        self._measure(network, probe)
        self._moves: dict[int, torch.Tensor] = {}
        self._clusters = {
            place: distances for place in places if (distances := _distances(network, place))
        }
        self._is_conv = {place: len(steps[place].shape) == 4 for place in self._clusters}
        for distances in self._clusters.values():
            self._units[distances] *= _CODEBOOK_RATE
        for place in places:
            if place in self._clusters:
                start = self._spread_in_clusters(place)
                self._units[place] = max(float(start.std(correction=0)), 1)
            else:
                start = (torch.rand(self._first[place].shape) - 0.5) * _SPREAD
            self._moves[place] = (start / self._units[place]).requires_grad_()

    @property
    def parameters(self) -> list[torch.Tensor]:
        """For an optimiser."""
        return list(self._moves.values())

    def values(self) -> dict[int, Value]:
        """By the places of their steps."""
        values = {}
        for place, first in self._first.items():
            if place not in self._clusters:
                move = self._moves[place] * self._units[place]
                whole = (first + move.detach().round().long().numpy()).clip(*self._ends[place])
                values[place] = Value.of(whole + self._turns[place], move)
        for place, distances in self._clusters.items():
            values[place] = self._selectors(place, values[distances].exact)
        return values

    def integers(self) -> dict[int, Array]:
        """As a model holds them."""
        return {place: (x.exact - self._turns[place])[0] for place, x in self.values().items()}

    def clip(self) -> None:
        """A parameter far beyond its last integer would take as long to come back."""
        for place, move in self._moves.items():
            if place not in self._clusters:
                first, unit = self._first[place], self._units[place]
                low, high = (torch.from_numpy(end - first).float() for end in self._ends[place])
                move.clamp_((low - 0.5) / unit, (high + 0.5) / unit)

    def _measure(self, network: Differentiable, probe: Array) -> None:
        """A bias or a threshold takes its unit from the values that it meets.

        A bias may also be stored modulo its accumulator, if it cancels a large mean. Then all its
        sums are off by the same turns, which it gets back, or they would seem to overflow.
        """
        steps, met = network.program.steps, dict[int, list[int]]()
        biases = {}
        for place in self._first:
            reader = place
            while reader == place or (steps[reader].op in MOVES and not steps[reader].varies):
                reader = network.readers[reader][0]
            if steps[reader].op not in _PRODUCTS and steps[reader].varies:
                other = next(one for one in steps[reader].inputs if steps[one].varies)
                met.setdefault(other, []).append(place)
            if steps[reader].op == "add" and network.readers[place] == [reader]:
                biases[reader] = place

        def observe(place: int, values: Array) -> None:
            for one in met.get(place, ()):
                self._units[one] = max(_size(values - values.mean(0)), 1)
            if place in biases:
                bias, bits = biases[place], steps[place].options["bits"]
                shape = (1,) * (values.ndim - len(steps[bias].shape)) + steps[bias].shape
                axes = tuple(axis for axis, length in enumerate(shape) if length == 1)
                turns = wrapped(values, bits) - values
                shared = np.where(np.ptp(turns, axes) == 0, turns.min(axes), 0)
                self._turns[bias] = shared.reshape(self._first[bias].shape)

        with torch.no_grad():
            network({place: Value.of(x) for place, x in self._first.items()}, probe, observe)

    def _levels(self, distances: Array, place: int) -> torch.Tensor:
        """Each cluster's weight less the first's, as `(filters, clusters, 1)`."""
        rows = torch.from_numpy(distances[0]).float().flatten(1)
        return torch.nn.functional.pad(rows, (1, 0))[:, :, None]

    def _spread_in_clusters(self, place: int) -> torch.Tensor:
        """For each weight, a point that is nearest to its cluster."""
        levels = self._levels(self._first[self._clusters[place]], place)
        selectors = torch.from_numpy(self._first[place][0]).float()
        selectors = selectors if self._is_conv[place] else selectors.T
        selectors = selectors.reshape(len(levels), levels.shape[1] - 1, -1)
        own = (selectors * levels[:, 1:]).sum(1, keepdim=True)
        gaps = (levels - own).abs()
        room = torch.where(gaps > 0, gaps, gaps.amax(1, keepdim=True)).amin(1, keepdim=True)
        return own + (torch.rand(own.shape) - 0.5) * _SPREAD * room

    def _selectors(self, place: int, distances: Array) -> Value:
        """Each weight joins its nearest cluster, and gets the gradient that a free weight would."""
        levels, points = self._levels(distances, place), self._moves[place] * self._units[place]
        nearest = (points.detach() - levels).abs().min(1, keepdim=True).indices
        hard = nearest == torch.arange(1, levels.shape[1])[:, None]
        # These shares, times the clusters' distances, add up to `points`.
        soft = points * levels[:, 1:] / levels.square().sum(1, keepdim=True).clamp(min=1)
        hard, soft = (
            (x if self._is_conv[place] else x.flatten(0, 1).T).reshape(self._first[place].shape)
            for x in (hard, soft)
        )
        return Value.of(hard.numpy().astype(np.int64), soft)


def _size(values: Array) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def _distances(network: Differentiable, place: int) -> int | None:
    """If `place` has the selectors of a clustered layer, the place of its clusters' distances.

    The steps are those that `_compiler.sums` writes for such a layer.
    """
    steps, chain = network.program.steps, [place]
    while len(chain) < 5 and len(network.readers[chain[-1]]) == 1:
        chain += network.readers[chain[-1]]
    ops = [steps[one].op for one in chain[1:]]
    if steps[place].options["bits"] > 1 or ops[1:] != ["reshape", "multiply", "sum"]:
        return None
    distances = steps[chain[3]].inputs[1]
    return distances if ops[0] in ("conv", "dense") and steps[distances].op == "weights" else None
