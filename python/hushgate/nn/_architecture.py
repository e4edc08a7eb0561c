"""All that is public about a model: its program, and how numbers enter and leave it."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate.nn._program import Program

MAX_JSON_BYTES = 32 << 20
MAX_SAMPLES = 1 << 24
_MAX_FRACTION = 200
# A narrow input's greatest value falls short of 255. Normalised pixels stay within 3 deviations.
_LEAST_TOP_OF_PIXELS, _MOST_SCALED_PIXEL, _LEAST_PIXELS = 128, 3, 64


@dataclass(frozen=True)
class Preprocessing:
    """From a user's sample to the float model's input: `(x * scale - mean) / std`."""

    scale: float = 1.0
    #: One number, or one for each channel.
    mean: list[float] = field(default_factory=lambda: [0.0])
    std: list[float] = field(default_factory=lambda: [1.0])
    #: Of a sample, not counting the batch.
    channel_axis: int = 0
    #: For image files: the fraction of the shorter side that a central crop keeps. 0 stretches.
    crop: float = 0.0
    #: For image files: whether blue comes first.
    is_bgr: bool = False

    def check(self, shape: Shape) -> None:
        """Raises unless this suits samples of `shape`."""
        lists = [self.mean, self.std]
        is_sound = all(isinstance(numbers, list) for numbers in lists) and all(
            type(number) in (int, float) and abs(number) < 1e300
            for number in (self.scale, self.crop, *self.mean, *self.std)
        )
        if not is_sound or 0 in (self.scale, *self.std) or not 0 <= self.crop <= 1:
            raise InputError(
                "preprocessing takes finite numbers, a scale and a std other than 0, "
                "and a crop from 0 to 1"
            )
        if type(self.channel_axis) is not int or not 0 <= self.channel_axis < max(len(shape), 1):
            raise InputError(f"a sample of the shape {shape} has no such axis of channels")
        channels = (shape or (1,))[self.channel_axis]
        if not all(len(numbers) in (1, channels) for numbers in lists):
            raise InputError(f"a mean or std is one number, or one for each of {channels} channels")

    def apply(self, samples: Array) -> Array:
        """On a batch."""
        spread = (-1, *[1] * max(samples.ndim - 2 - self.channel_axis, 0))
        mean, std = (np.array(numbers, float).reshape(spread) for numbers in (self.mean, self.std))
        result: Array = (samples.astype(np.float64) * float(self.scale) - mean) / std
        return result

    def greatest_raw(self, value: float) -> float:
        """The greatest number that `apply` takes to `value`, in any channel."""
        return float(np.max((value * np.array(self.std, float) + self.mean) / self.scale))


@dataclass(frozen=True)
class Architecture:
    """An integer `n` with `f` fractional bits stands for `n / 2**f`."""

    program: Program
    #: The places of the two steps that a client may be given.
    logits: int
    label: int
    input_fraction: int
    logits_fraction: int
    preprocessing: Preprocessing = field(default_factory=Preprocessing)

    def __post_init__(self) -> None:
        steps = self.program.steps
        for place in (self.logits, self.label):
            if type(place) is not int or not 0 <= place < len(steps) or not steps[place].varies:
                raise InputError("the model's output does not depend on its input")
        for fraction in (self.input_fraction, self.logits_fraction):
            if type(fraction) is not int or abs(fraction) > _MAX_FRACTION:
                raise InputError(f"a scale of the model is beyond 2^{_MAX_FRACTION}")
        self.preprocessing.check(self.input_shape)

    @property
    def input_shape(self) -> Shape:
        """Of one sample."""
        return self.program.steps[0].shape

    @property
    def classes(self) -> int:
        """How many labels there are. A lone score tells two apart."""
        steps = self.program.steps
        step = steps[self.label]
        while step.op == "reshape":
            step = steps[step.inputs[0]]
        if step.op == "argmax":
            return max(int(steps[step.inputs[0]].shape[step.options["axis"]]), 2)
        return max((*steps[self.logits].shape[-1:], 2))

    @property
    def may_be_regression(self) -> bool:
        """Whether the output is one number that no final sigmoid or the like has squashed."""
        steps, place = self.program.steps, self.logits
        while steps[place].op == "reshape":
            place = steps[place].inputs[0]
        needed = (one for one, _, _ in self.program.schedule(self.label))
        return steps[place].size == 1 and place in needed

    def encode(self, x: Any) -> Array:
        """A batch of samples as the program's integers. What is out of range stays at its end."""
        integers, give_warnings = self.encode_quietly(x)
        give_warnings()
        return integers

    def encode_quietly(self, x: Any) -> tuple[Array, Callable[[], None]]:
        """As `encode`, and a function that gives its warnings.

        Those compare private values with a range that the model's owner picks, so a client calls
        it only when the owner waits for no message.
        """
        options = self.program.steps[0].options
        low = -(1 << options["bits"] - 1) if options["signed"] else 0
        high = low + (1 << options["bits"]) - 1
        samples = as_batch(x, self.input_shape)
        with np.errstate(all="ignore"):
            values = np.rint(np.ldexp(self.preprocessing.apply(samples), self.input_fraction))
        integers = np.clip(np.clip(values, low, high).astype(np.int64), low, high)
        return integers, partial(self._warn_of_range, samples, values, low, high)

    def _warn_of_range(self, samples: Array, values: Array, low: int, high: int) -> None:
        with np.errstate(all="ignore"):
            top = self.preprocessing.greatest_raw(math.ldexp(high, -self.input_fraction))
        if top >= _LEAST_TOP_OF_PIXELS and _look_like_scaled_pixels(samples):
            warn(
                f"the inputs are all small fractions, but the model takes values up to {top:.4g}. "
                "If they were scaled or normalised, give them raw: the model does that itself."
            )
        slack = (high - low + 1) / 4
        is_far = ((values < low - slack) | (values > high + slack)).any(
            tuple(range(1, values.ndim))
        )
        if is_far.any():
            ends = np.ldexp([low, high + 1.0], -self.input_fraction)
            warn(
                f"{is_far.sum():,} of {len(values):,} inputs, from number {is_far.argmax()} on, "
                f"lie far outside the calibrated range, which is within {ends[0]:g} to "
                f"{ends[1]:g} after preprocessing. They are clipped; check their scale."
            )

    def decode(self, logits: Array) -> Array:
        """The program's integers as floats."""
        result: Array = np.ldexp(logits.astype(np.float64), -self.logits_fraction)
        return result

    def to_bytes(self) -> bytes:
        """As JSON."""
        fields = {**vars(self), "program": self.program.to_json()}
        fields["preprocessing"] = asdict(self.preprocessing)
        data = json.dumps(fields, separators=(",", ":"), sort_keys=True).encode()
        if len(data) > MAX_JSON_BYTES:
            raise InputError(f"the architecture is over the limit of {MAX_JSON_BYTES:,} bytes")
        return data

    @classmethod
    def from_bytes(cls, data: bytes) -> "Architecture":
        """Undoes `to_bytes`, for anything that a file or a peer may hold."""
        try:
            fields = json.loads(data)
            fields["program"] = Program.from_json(fields["program"])
            fields["preprocessing"] = Preprocessing(**fields["preprocessing"])
            return cls(**fields)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, RecursionError):
            raise InputError("the model's architecture is malformed") from None


def as_batch(x: Any, shape: Shape) -> Array:
    """`x` with an axis for the batch, and samples of `shape`.

    A lone sample, flat rows, and samples that lack only axes of length 1, leave no doubt.
    """
    try:
        array = np.asarray(x.detach().cpu() if hasattr(x, "detach") else x)
    except ValueError:
        raise InputError("the input is ragged; give every sample one shape") from None
    if array.dtype.kind not in "biuf":
        raise InputError("the input is not made of numbers")

    def suits(lengths: Shape) -> bool:
        essential = [[n for n in some if n != 1] for some in (lengths, shape)]
        return essential[0] == essential[1] or lengths == (math.prod(shape),)

    if not (array.ndim and suits(array.shape[1:])) and not suits(array.shape):
        wanted = ", ".join(map(str, ("batch", *shape)))
        raise InputError(
            f"the input has the shape {array.shape}, but the model takes ({wanted})"
            f"{_hint_at_channels(array.shape, shape)}"
        )
    array = array.reshape(-1, *shape)
    if len(array) > MAX_SAMPLES:
        raise InputError(f"a batch has at most {MAX_SAMPLES:,} samples")
    is_finite = np.isfinite(array).all(tuple(range(1, array.ndim)))
    if not is_finite.all():
        raise InputError(f"sample {is_finite.argmin()} of the input has a NaN or an infinity")
    return array


def _hint_at_channels(given: Shape, shape: Shape) -> str:
    if len(shape) == 3 and given[-3:] == (*shape[1:], shape[0]):
        return "; put the channels first, with numpy.moveaxis(x, -1, -3)"
    if len(shape) == 3 and given[-3:] == (shape[2], *shape[:2]):
        return "; put the channels last, with numpy.moveaxis(x, -3, -1)"
    return ""


def _look_like_scaled_pixels(samples: Array) -> bool:
    """Scaled twice, every image would be black, and get the same label."""
    return (
        samples.dtype.kind == "f"
        and samples[:1].size >= _LEAST_PIXELS
        and -_MOST_SCALED_PIXEL <= samples.min() <= samples.max() <= _MOST_SCALED_PIXEL
        and bool((samples % 1).any())
    )
