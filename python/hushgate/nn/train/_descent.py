"""The loop of gradient descent, and the checks on what it is given."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import torch

from hushgate._array.clear import Array, Shape
from hushgate._errors import InputError

#: Is told each epoch's number, from 1, and its mean loss.
Progress: TypeAlias = Callable[[int, float], object]


@dataclass(frozen=True)
class Descent:
    """Adam, at a rate that falls to 0 along half a cosine."""

    epochs: int
    batch_size: int
    rate: float
    progress: Progress | None

    def __post_init__(self) -> None:
        check_whole("epochs", self.epochs)
        check_whole("batch_size", self.batch_size)
        if not isinstance(self.rate, Real) or not 0 < self.rate < math.inf:
            raise InputError("`rate` is a number above 0")
        check_function("progress", self.progress)

    def batches(self, count: int) -> list[Array]:
        """The places of all samples, shuffled. None is short, which would skew its statistics."""
        return np.array_split(torch.randperm(count).numpy(), max(1, count // self.batch_size))

    def epochs_of(
        self,
        parameters: Iterable[torch.Tensor],
        count: int,
        loss_of: Callable[[Array], torch.Tensor],
        after_step: Callable[[], None],
    ) -> Iterator[None]:
        """Pauses after each epoch. `loss_of` takes the places of a batch among `count` samples."""
        optimiser = torch.optim.Adam(parameters, self.rate)
        for epoch in range(self.epochs):
            batches, total = self.batches(count), 0.0
            for number, batch in enumerate(batches):
                done = (epoch + number / len(batches)) / self.epochs
                optimiser.param_groups[0]["lr"] = self.rate * (1 + math.cos(math.pi * done)) / 2
                optimiser.zero_grad()
                with torch.enable_grad():
                    loss = loss_of(batch)
                if not loss.isfinite():
                    raise InputError("the loss is not finite; scale the data, or lower `rate`")
                loss.backward()
                optimiser.step()
                with torch.no_grad():
                    after_step()
                total += loss.item()
            if self.progress is not None:
                self.progress(epoch + 1, total / len(batches))
            yield


def check_whole(name: str, value: Any, least: int = 1) -> None:
    """Raises unless the argument `name` is a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"`{name}` takes whole numbers of at least {least}")


def check_function(name: str, value: Any) -> None:
    """Raises now, where a bad call might come only after an epoch."""
    if value is not None and not callable(value):
        raise InputError(f"`{name}` is a function, or None")


def as_answers(y: Any, count: int, shape: Shape, what: str) -> Array:
    """`y` as `count` answers of `shape`."""
    try:
        array = np.asarray(y.detach().cpu() if hasattr(y, "detach") else y)
    except ValueError:
        raise InputError(f"the {what} are ragged") from None
    wanted = (count, *shape)
    if [n for n in array.shape if n != 1] != [n for n in wanted if n != 1]:
        raise InputError(f"the {what} have the shape {array.shape}, but the samples need {wanted}")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"the {what} are not all finite numbers")
    return array.reshape(wanted)


def as_labels(y: Any, count: int, shape: Shape, classes: int) -> torch.Tensor:
    """Whole floats will do, as a table gives them."""
    labels = as_answers(y, count, shape, "labels")
    if ((labels < 0) | (labels >= classes) | (labels % 1 != 0)).any():
        raise InputError(f"labels are whole numbers from 0 to {classes - 1}")
    return torch.from_numpy(labels.astype(np.int64))
