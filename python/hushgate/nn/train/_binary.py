"""One binary network that serves at several widths.

Signs are trained through a straight-through estimator (Courbariaux and others, "Binarized neural
networks", 2016). A narrower width uses each layer's first filters, and has its own normalisation
(Yu and others, "Slimmable neural networks", 2019). Samragh and others join the two in "On the
application of binary neural networks in oblivious inference" (2021).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from hushgate._array.clear import Array, Shape
from hushgate._errors import InputError
from hushgate.nn._architecture import as_batch
from hushgate.nn.train._descent import Descent, Progress, as_labels, check_function, check_whole

# Latent weights start this close to 0, so that their signs soon follow the gradient.
_FIRST_WEIGHTS = 0.05
_BATCHES_FOR_STATISTICS = 100


@dataclass(frozen=True)
class Conv:
    """A convolution with so many `filters` at width 1, and then maxima over windows of `pool`.

    All else is one number, or a pair for down and across.
    """

    __module__ = "hushgate.nn.train"

    filters: int
    size: int | tuple[int, int]
    _: KW_ONLY
    stride: int | tuple[int, int] = 1
    padding: int | tuple[int, int] = 0
    pool: int | tuple[int, int] = 1

    def __post_init__(self) -> None:
        check_whole("filters", self.filters)
        for name in ("size", "stride", "padding", "pool"):
            if len(pair := _pair(getattr(self, name))) != 2:
                raise InputError(f"`{name}` is one number, or a pair")
            for number in pair:
                check_whole(name, number, int(name != "padding"))


@dataclass(frozen=True)
class Dense:
    """A fully connected layer with so many `units` at width 1."""

    __module__ = "hushgate.nn.train"

    units: int

    def __post_init__(self) -> None:
        check_whole("units", self.units)


class BinaryNetwork(torch.nn.Module):
    """A classifier whose weights and hidden activations are all 1 or -1.

    Each of `layers` ends in a batch normalisation and a sign. A last dense layer gives a score for
    each class. Each of `widths` multiplies the layers' filters and units.
    """

    __module__ = "hushgate.nn.train"

    def __init__(
        self,
        input_shape: Sequence[int],
        layers: Sequence[Conv | Dense],
        classes: int,
        widths: Sequence[float] = (1, 2, 3, 4),
    ) -> None:
        super().__init__()
        if not _is_list(input_shape):
            raise InputError("`input_shape` is the shape of one sample, such as (1, 28, 28)")
        for length in input_shape:
            check_whole("input_shape", length)
        check_whole("classes", classes, 2)
        is_sound = _is_list(widths) and len(widths)
        if not is_sound or not all(isinstance(w, Real) and 0 < w < math.inf for w in widths):
            raise InputError("`widths` is a list of numbers above 0")
        if not isinstance(layers, Sequence) or not all(isinstance(x, Conv | Dense) for x in layers):
            raise InputError("`layers` is a list of `Conv` and `Dense`")
        self.input_shape, self.classes = tuple(map(int, input_shape)), int(classes)
        self.widths = tuple(sorted(set(widths)))
        self._layers, shapes = torch.nn.ModuleList(), [self.input_shape] * len(self.widths)
        for number, plan in enumerate(layers):
            base = plan.filters if isinstance(plan, Conv) else plan.units
            counts = [max(1, round(base * width)) for width in self.widths]
            area = _area(number, plan, shapes[0]) if isinstance(plan, Conv) else ()
            self._layers.append(_Layer(plan, shapes, counts))
            shapes = [(count, *area) for count in counts]
        self._layers.append(_Layer(Dense(classes), shapes, [self.classes] * len(shapes)))

    def forward(self, x: torch.Tensor, width: float | None = None) -> torch.Tensor:
        """The scores of a batch, by default at the greatest width."""
        if _is_exporting():
            # The compiler would not see the signs in these steps, and would give them many bits.
            raise InputError("a `BinaryNetwork` has several widths; take one with `at_width`")
        which, x = self._place_of(width), x.to(self._layers[0].weight.dtype)
        for layer in self._layers[:-1]:
            x = layer(x, which)
            x = _signs(x, functional.hardtanh(x))
        return self._layers[-1](x, which)

    def fit(
        self,
        x: Any,
        labels: Any,
        *,
        epochs: int = 10,
        batch_size: int = 64,
        rate: float = 0.01,
        augment: Callable[[torch.Tensor], torch.Tensor] | None = None,
        progress: Progress | None = None,
    ) -> "BinaryNetwork":
        """Trains all widths together on the samples `x`, and returns the network.

        `augment` may change each batch. `progress` is told each epoch's number and mean loss.
        """
        descent = Descent(epochs, batch_size, rate, progress)
        check_function("augment", augment)
        samples = as_batch(x, self.input_shape)
        if min(len(samples), batch_size) < 2:
            raise InputError("batch normalisation needs batches of at least 2 samples")
        answers = as_labels(labels, len(samples), (), self.classes)

        def inputs(batch: Array) -> torch.Tensor:
            return torch.from_numpy(samples[batch].astype(np.float32)).to(self._layers[0].weight)

        def loss_of(batch: Array) -> torch.Tensor:
            some = inputs(batch) if augment is None else augment(inputs(batch))
            if not torch.is_tensor(some) or some.shape != (len(batch), *self.input_shape):
                raise InputError("`augment` must return a tensor of the shape that it is given")
            wanted = answers[batch].to(some.device)
            losses = [functional.cross_entropy(self(some, one), wanted) for one in self.widths]
            return torch.stack(losses).mean()

        def clip() -> None:
            for layer in self._layers:
                layer.weight.clamp_(-1, 1)

        self.train()
        for _ in descent.epochs_of(self.parameters(), len(samples), loss_of, clip):
            pass
        batches = descent.batches(len(samples))[:_BATCHES_FOR_STATISTICS]
        self._measure_statistics(map(inputs, batches))
        self.eval()
        return self

    def at_width(self, width: float) -> torch.nn.Sequential:
        """A copy of one width as a plain module, which `nn.compile` recognises as binary.

        Each normalisation has become a threshold, in its layer's bias.
        """
        which, modules = self._place_of(width), []
        for number, layer in enumerate(self._layers):
            is_last = layer is self._layers[-1]
            modules += layer.plain(which, reads_signs=number > 0, is_last=is_last)
        return torch.nn.Sequential(*modules).eval()

    def _measure_statistics(self, batches: Iterable[torch.Tensor]) -> None:
        """Those that were gathered while signs still flipped describe another network."""
        norms = {norm: norm.momentum for layer in self._layers for norm in layer.norms}
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # An even mean over the batches.
        with torch.no_grad():
            for batch in batches:
                for width in self.widths:
                    self(batch, width)
        for norm, momentum in norms.items():
            norm.momentum = momentum

    def _place_of(self, width: float | None) -> int:
        if width is not None and width not in self.widths:
            known = ", ".join(f"{one:g}" for one in self.widths)
            raise InputError(f"the network has the widths {known}, and not {width!r:.20}")
        return -1 if width is None else self.widths.index(width)


class Sign(torch.nn.Module):
    """`torch.sign`, as a layer."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sign(x)


class _Layer(torch.nn.Module):
    """Products, maxima and normalisation. A width is known by its place among the widths."""

    def __init__(self, plan: Conv | Dense, shapes: list[Shape], counts: list[int]) -> None:
        super().__init__()
        self.conv = plan if isinstance(plan, Conv) else None
        self.reads = [shape[0] if self.conv else math.prod(shape) for shape in shapes]
        latent = torch.empty(
            counts[-1], self.reads[-1], *_pair(self.conv.size) if self.conv else ()
        )
        self.weight = torch.nn.Parameter(latent.uniform_(-_FIRST_WEIGHTS, _FIRST_WEIGHTS))
        kind = torch.nn.BatchNorm2d if self.conv else torch.nn.BatchNorm1d
        self.norms = torch.nn.ModuleList(kind(count) for count in counts)

    def forward(self, x: torch.Tensor, which: int) -> torch.Tensor:
        signs, conv = self._signs(which), self.conv
        if conv is None:
            # Channels come first, so a narrower width's features are the first ones too.
            return self.norms[which](functional.linear(x.flatten(1), signs))
        sums = functional.conv2d(x, signs, None, conv.stride, conv.padding)
        # Torch pools several times faster in this layout.
        sums = sums.contiguous(memory_format=torch.channels_last)
        pooled = functional.max_pool2d(sums, conv.pool)
        return _rising(self.norms[which], pooled)

    def plain(self, which: int, reads_signs: bool, is_last: bool) -> list[torch.nn.Module]:
        """Standard layers that do the same. Maxima come after the sign, where each is one OR."""
        norm, conv, signs = self.norms[which], self.conv, self._signs(which).detach().cpu()
        mean, variance, gain, bias = (
            one.detach().cpu().double()
            for one in (norm.running_mean, norm.running_var, norm.weight, norm.bias)
        )
        gain = (gain.abs() if conv else gain) / (variance + norm.eps).sqrt()
        bias = bias - gain * mean
        if not is_last:
            bias = torch.where(gain == 0, _signs(bias, bias), bias / gain.abs())
            gain = gain.sign()
        if not is_last and reads_signs:
            # Sums are whole, so no sum meets a threshold between two, and no sign is 0.
            bias = bias.clamp(-signs[0].numel() - 1, signs[0].numel() + 1).ceil() - 0.5
        count, reads = signs.shape[:2]
        # Skipping the random initial weights leaves torch's generator as it was.
        make = torch.nn.utils.skip_init
        if conv:
            layer = make(torch.nn.Conv2d, reads, count, conv.size, conv.stride, conv.padding)
        else:
            layer = make(torch.nn.Linear, reads, count)
        weight = signs * gain.reshape(-1, *[1] * (signs.ndim - 1))
        layer.load_state_dict({"weight": weight, "bias": bias})
        if conv is None:
            return [torch.nn.Flatten(), layer, *[Sign()] * (not is_last)]
        return [layer, Sign(), *[torch.nn.MaxPool2d(conv.pool)] * (_pair(conv.pool) != (1, 1))]

    def _signs(self, which: int) -> torch.Tensor:
        latent = self.weight[: self.norms[which].num_features, : self.reads[which]]
        return _signs(latent, latent)


def _rising(norm: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    """The normalisation with its gains' magnitudes, so that it commutes with maxima."""
    return torch.func.functional_call(norm, {"weight": norm.weight.abs()}, (x,))


def _signs(x: torch.Tensor, soft: torch.Tensor) -> torch.Tensor:
    """1 above 0 and otherwise -1, with the gradient of `soft`."""
    return (x > 0).to(x.dtype) * 2 - 1 + (soft - soft.detach())


def _is_exporting() -> bool:
    """Each of PyTorch's exporters shows itself in its own way, where the release has it."""
    is_newer = hasattr(torch.compiler, "is_exporting") and torch.compiler.is_exporting()
    return bool(is_newer or torch.onnx.is_in_onnx_export())


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) or np.ndim(value) == 1


def _pair(value: Any) -> tuple[int, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value, value)


def _area(number: int, conv: Conv, shape: Shape) -> Shape:
    """The height and width of what layer `number` makes from `shape`."""
    if len(shape) != 3:
        raise InputError(f"layer {number} is a `Conv`, and reads (channels, y, x), not {shape}")
    axes = zip(
        shape[1:], *map(_pair, (conv.size, conv.stride, conv.padding, conv.pool)), strict=True
    )
    area = tuple(((n + 2 * edge - k) // step + 1) // pool for n, k, step, edge, pool in axes)
    if min(area) < 1:
        raise InputError(f"layer {number} leaves nothing of its {shape[1]} by {shape[2]} images")
    return area
