"""Convolutions, matrix products and pools."""

from typing import NamedTuple

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate.nn._onnx._builder import Builder, Tensor, Value, check_size, check_stretched, require
from hushgate.nn._onnx._operators import ANY, Call, operator
from hushgate.nn._onnx._reductions import reduced


class _Slide(NamedTuple):
    """How a window moves along one axis."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    padding: tuple[int, int] = (0, 0)
    #: The places at which it stops.
    stops: int = 1


def _settings(call: Call, kernel: Shape) -> list[tuple[int, int, int, int, int, int]]:
    """For each axis: its length, and the kernel's, the stride, the dilation and both pads."""
    rank, get = len(kernel), call.attributes.get
    strides, dilations = get("strides") or [1] * rank, get("dilations") or [1] * rank
    pads = get("pads") or [0] * 2 * rank
    require(
        call.x.ndim - 2 == rank == len(strides) == len(dilations) and len(pads) == 2 * rank,
        f"its window does not suit an input of shape {call.x.shape}",
    )
    require(min(*kernel, *strides, *dilations) > 0 <= min(pads), "its window is malformed")
    modes = ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
    require(get("auto_pad") in modes, "its `auto_pad` is unknown")
    if get("auto_pad") == "VALID":
        pads = [0] * 2 * rank
    lengths = call.x.shape[2:]
    return list(zip(lengths, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True))


def _halves(total: int, call: Call) -> tuple[int, int]:
    before = total // 2 if call.attributes["auto_pad"] == "SAME_UPPER" else total - total // 2
    return before, total - before


def _slides(call: Call, kernel: Shape) -> list[_Slide]:
    slides = []
    for length, size, stride, dilation, before, after in _settings(call, kernel):
        span = (size - 1) * dilation + 1
        if call.attributes["auto_pad"].startswith("SAME"):
            before, after = _halves(max(0, (length - 1) // stride * stride + span - length), call)
        room = length + before + after - span
        stops = room // stride + 1
        # A last window may overhang, but must not start in the padding.
        if call.attributes.get("ceil_mode") and room % stride and stops * stride < before + length:
            stops += 1
        require(stops > 0, f"its window is larger than its input, of shape {call.x.shape}")
        check_size([length + before + after])
        slides.append(_Slide(size, stride, dilation, (before, after), stops))
    return slides


@operator("Conv")
def _conv(graph: Builder, call: Call) -> Tensor:
    weights = _kernels(call)
    return _convolved(graph, call, call.x, weights, _slides(call, weights.shape[2:]))


@operator("ConvTranspose")
def _conv_transpose(graph: Builder, call: Call) -> Tensor:
    """A convolution with mirrored kernels, of the input with zeros between its elements."""
    x, weights, groups = call.x, _kernels(call), call.attributes["group"]
    kernel = weights.shape[2:]
    grouped = weights.reshape(groups, -1, *weights.shape[1:]).swapaxes(1, 2)
    weights = np.flip(grouped.reshape(-1, *grouped.shape[2:]), tuple(range(2, x.ndim)))
    extras = call.attributes.get("output_padding") or [0] * len(kernel)
    wanted = call.attributes.get("output_shape", [])[-len(kernel) :]
    slides = []
    for index, (length, size, stride, dilation, before, after) in enumerate(
        _settings(call, kernel)
    ):
        reach, axis = (size - 1) * dilation, index + 2
        whole = (length - 1) * stride + reach + 1 + extras[index]
        if wanted or call.attributes["auto_pad"].startswith("SAME"):
            total = whole - (wanted[index] if wanted else min(whole, length * stride))
            before, after = _halves(total, call) if total > 0 else (0, total)
        stops = whole - before - after
        check_stretched(x, axis, stops + reach)
        places, rest = np.divmod(np.arange(stops + reach) + before - reach, stride)
        is_zero = (rest != 0) | (places < 0) | (places >= length)
        x = graph.pad(x, [(0, int(one == axis)) for one in range(x.ndim)])
        x = graph.take(x, axis, np.where(is_zero, length, places))
        slides.append(_Slide(size, 1, dilation, (0, 0), stops))
    return _convolved(graph, call, x, weights, slides)


def _kernels(call: Call) -> Array:
    weights: Array = call.constant(1)
    require(weights.ndim in (3, 4), "only 1-D and 2-D convolutions are supported")
    declared = tuple(call.attributes.get("kernel_shape") or weights.shape[2:])
    require(declared == weights.shape[2:], "its `kernel_shape` is not that of its weights")
    return weights


def _convolved(
    graph: Builder, call: Call, x: Tensor, weights: Array, slides: list[_Slide]
) -> Tensor:
    filters, groups, bias = len(weights), call.attributes["group"], call.constant(2)
    require(
        x.shape[1] == groups * weights.shape[1] and not filters % groups,
        f"its weights, of shape {weights.shape}, do not suit an input of shape {call.x.shape}",
    )
    require(bias is None or bias.size == filters, "it does not have one bias for each filter")
    shape = (x.shape[0], filters, *(slide.stops for slide in slides))
    if len(slides) == 1:
        x, weights = graph.reshape(x, (*x.shape[:2], 1, x.shape[2])), weights[:, :, None]
        slides = [_Slide(), *slides]
    _, stride, dilation, padding, stops = zip(*slides, strict=True)
    check_size([x.shape[1], x.shape[2] + sum(padding[0]), x.shape[3] + sum(padding[1])])
    result = graph.conv(
        x,
        (filters, *stops),
        weights=weights,
        bias=np.zeros(filters) if bias is None else bias.ravel(),
        stride=stride,
        dilation=dilation,
        padding=padding,
        groups=groups,
    )
    return graph.reshape(result, shape)


@operator("MatMul", varying=ANY)
def _matmul(graph: Builder, call: Call) -> Tensor:
    return _product(graph, *call.values)


@operator("Gemm", varying=ANY)
def _gemm(graph: Builder, call: Call) -> Tensor:
    a, b, *addend = call.values
    is_sound = b.ndim == 2 and (a.ndim == 2 or call.version >= 29)
    require(is_sound, f"it takes matrices, not shapes {a.shape} and {b.shape}")
    a = _swapped(graph, a) if call.attributes["transA"] and a.ndim > 1 else a
    b = _swapped(graph, b) if call.attributes["transB"] else b
    result = graph.affine(_product(graph, a, b), call.attributes["alpha"])
    beta = call.attributes["beta"]
    if not addend or not beta:
        return result
    if isinstance(addend[0], Tensor):
        return graph.combine("add", result, graph.affine(addend[0], beta))
    return graph.affine(result, bias=addend[0].astype(np.float64) * beta)


@operator("ai.onnx.ml.LinearRegressor")
def _linear_regressor(graph: Builder, call: Call) -> Tensor:
    get = call.attributes.get
    require(get("post_transform") == "NONE", "its `post_transform` is not supported")
    weights = np.reshape(call.attributes["coefficients"], (call.attributes["targets"], -1))
    return graph.affine(graph.dense(call.x, weights.T), bias=get("intercepts", 0.0))


def _product(graph: Builder, a: Value, b: Value) -> Tensor:
    """`a @ b`, as in NumPy."""
    require(a.ndim and b.ndim, "it multiplies a scalar as a matrix")
    if b.ndim == 1:
        result = _product(graph, a, _reshaped(graph, b, (*b.shape, 1)))
        return graph.reshape(result, result.shape[:-1])
    if isinstance(a, Tensor) and not isinstance(b, Tensor) and b.size == np.prod(b.shape[-2:]):
        return graph.dense(graph.raised(a, b.ndim - (a.ndim == 1)), b.reshape(b.shape[-2:]))
    if a.ndim == 1:
        result = _product(graph, _reshaped(graph, a, (1, *a.shape)), b)
        return graph.reshape(result, result.shape[:-2] + result.shape[-1:])
    if isinstance(a, Tensor) or a.ndim > 2:
        require(Tensor in (type(a), type(b)), "only its addend depends on the input")
        return graph.combine("matmul", a, b)
    require(isinstance(b, Tensor), "only its addend depends on the input")
    swapped = _swapped(graph, _product(graph, _swapped(graph, b), a.T))
    assert isinstance(swapped, Tensor)
    return swapped


def _reshaped(graph: Builder, x: Value, shape: Shape) -> Value:
    return graph.reshape(x, shape) if isinstance(x, Tensor) else x.reshape(shape)


def _swapped(graph: Builder, x: Value) -> Value:
    axes = [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]
    return graph.transpose(x, axes) if isinstance(x, Tensor) else x.transpose(axes)


@operator("MaxPool", "AveragePool")
def _pool(graph: Builder, call: Call) -> Tensor:
    x, is_max = call.x, call.op == "MaxPool"
    slides = _slides(call, tuple(call.attributes["kernel_shape"]))
    if all(
        (slide.kernel, slide.stops, slide.dilation, slide.padding) == (length, 1, 1, (0, 0))
        for slide, length in zip(slides, x.shape[2:], strict=True)
    ):
        return reduced(graph, "max" if is_max else "mean", x, range(2, x.ndim))
    for axis, (size, stride, dilation, (before, after), stops) in enumerate(slides, 2):
        check_size([stops, size])
        check_stretched(x, axis, stops)
        length = x.shape[axis]
        windows = np.arange(stops)[:, None] * stride + np.arange(size) * dilation - before
        is_real = (windows >= 0) & (windows < length)
        counted = windows < length + after if call.attributes.get("count_include_pad") else is_real
        require(counted.any(1).all(), "one of its windows holds nothing but padding")
        # A place in the padding is given one in the window, which changes no maximum.
        first = np.take_along_axis(windows, is_real.argmax(1)[:, None], 1).clip(0, length - 1)
        windows = np.where(is_real, windows, first)
        if size == 1 and is_real.all():
            x = graph.take(x, axis, windows[:, 0])
        elif is_max:
            x = graph.along("pool_max", x, axis, stops, windows=windows)
        else:
            factors = is_real / counted.sum(1, keepdims=True)
            x = graph.along("blend", x, axis, stops, windows=windows, factors=factors)
    return x
