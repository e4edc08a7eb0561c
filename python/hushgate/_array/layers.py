"""The linear layers of neural networks: convolutions, and products with few distinct weights."""

import itertools
import math
import operator
from functools import partial
from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.clear import Array
from hushgate._array.dtypes import BOOL, EXACT, INT8, DType
from hushgate._array.products import of_raw_forms
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply
from hushgate._array.storage import checked_size
from hushgate._array.values import as_value, common_type


def conv2d(
    images: Any,
    kernels: Any,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    """A convolution layer, as in PyTorch and ONNX: the kernels are not flipped.

    `images` has the shape `(batch, channels, height, width)` and `kernels` the shape
    `(filters, channels // groups, height, width)`; the result has `(batch, filters, ...)`, and the
    dtype and rounding of `@`. `stride`, `dilation` and `padding` are a number or one for each axis.
    The padding is zeros, and may also be `((top, bottom), (left, right))`.
    """
    x, w = _arrays(images, kernels)
    strides, dilations = _whole("stride", stride, 1), _whole("dilation", dilation, 1)
    edges = _whole("padding", padding, 0, (2, 2))
    if x.ndim != 4 or w.ndim != 4:
        raise ValueError(f"conv2d takes 4 dimensions, not images {x.shape} and kernels {w.shape}")
    if operator.index(groups) < 1:
        raise ValueError("conv2d takes at least one group")
    if x.shape[1] != groups * w.shape[1] or len(w) % groups:
        raise ValueError(
            f"conv2d: images of {x.shape} and kernels of {w.shape} do not make {groups} group(s)"
        )
    padded = [size + sum(edge) for size, edge in zip(x.shape[2:], edges, strict=True)]
    spans = [(size - 1) * gap + 1 for size, gap in zip(w.shape[2:], dilations, strict=True)]
    if not all(1 <= span <= size for span, size in zip(spans, padded, strict=True)):
        raise ValueError(f"conv2d: a kernel that spans {spans} does not fit an image of {padded}")
    checked_size((*x.shape[:2], *padded))
    if isinstance(x, SecretArray) and (ty := common_type(x, w)).kind != "f":
        return of_raw_forms(
            ty, x, w, partial(convolve_exactly, x, w, strides, edges, dilations, groups)
        )
    return _ungrouped(_by_patches(*_grouped(x, w, edges, groups), spans, strides, dilations))


def convolve_exactly(
    x: SecretArray,
    w: SecretArray,
    strides: list[int],
    edges: list[list[int]],
    dilations: list[int],
    groups: int,
    ty: DType,
) -> Any:
    """`conv2d` on raw forms whose shapes are checked. The exact sums wrap into `ty`."""
    return _ungrouped(_dilated(*_grouped(x, w, edges, groups), strides, dilations, ty))


def clustered_matmul(codebook: Any, indices: Any, x: Any) -> Any:
    """`codebook[indices] @ x`, for a matrix of weights that take only a few distinct values.

    It sums the elements of `x` in each cluster by products with single bits, and multiplies only
    those sums by the codebook (Hussain, Javaheripi, Samragh and Koushanfar, "COINN", 2021). A
    negative index counts from the end, and one that NumPy would refuse means the last entry.
    """
    codebook, indices, x = _arrays(codebook, indices, x)
    _check_factors("clustered_matmul", indices, x)
    if not codebook.size:
        raise ValueError("clustered_matmul: the codebook is empty")
    if codebook.ndim != 1 or not as_value(indices)._type.is_integer:
        raise ValueError("clustered_matmul takes a vector of weights, and integer indices into it")
    last = len(codebook) - 1
    if not isinstance(x, SecretArray):
        is_outside = (indices < -last - 1) | (indices > last)
        return codebook[np.where(is_outside, last, indices.astype(int))] @ x
    if indices._bounds[0] < 0:
        indices = apply("multiply_add", EXACT, indices < 0, last + 1, indices)

    def multiply(wide: DType) -> SecretArray:
        selectors = apply("equal", BOOL, indices, np.arange(last)[:, None, None])
        sums = _cluster_sums(selectors, x, wide)
        return steps.matmul(codebook[None], sums.reshape(last + 1, -1), wide)

    product = of_raw_forms(_exact_type(codebook._type, x._type), codebook, x, multiply)
    return product.reshape(len(indices), *x.shape[1:])


def sign_matmul(signs: Any, x: Any) -> Any:
    """The product of `x` with an `int8` matrix of 1 where `signs` is true and -1 elsewhere.

    It takes one product with a single bit for each weight.
    """
    signs, x = _arrays(signs, x)
    _check_factors("sign_matmul", signs, x)
    if signs.dtype != bool:
        raise TypeError("sign_matmul takes bools, such as `weights > 0`")
    if not isinstance(x, SecretArray):
        return np.where(signs, np.int8(1), np.int8(-1)) @ x
    ty = _exact_type(INT8, x._type)
    added, subtracted = _cluster_sums(signs[None], x, ty.raw)
    return apply("subtract", ty, added, subtracted).reshape(len(signs), *x.shape[1:])


def _arrays(*operands: Any) -> list[Any]:
    """All as secrets if one is, and otherwise as NumPy's arrays."""
    is_secret = any(isinstance(as_value(operand), SecretArray) for operand in operands)
    return steps.secrets(*operands) if is_secret else [np.asarray(one) for one in operands]


def _whole(name: str, value: Any, least: int, shape: tuple[int, ...] = (2,)) -> Any:
    """An option for both axes, as lists of `shape`."""
    given = np.asarray(value)
    if given.dtype.kind not in "iu" or given.shape != shape[: given.ndim] or given.min() < least:
        raise ValueError(f"conv2d: `{name}` is a whole number from {least}, or one for each axis")
    return np.broadcast_to(given.T, shape).T.tolist()


def _grouped(x: Any, w: Any, edges: list[list[int]], groups: int) -> tuple[Any, Any]:
    """The padded images and the kernels, each with a first axis for the groups."""
    x = np.pad(x, [(0, 0), (0, 0), *edges]) if np.any(edges) else x
    x = x.reshape(len(x), groups, w.shape[1], *x.shape[2:]).swapaxes(0, 1)
    return x, w.reshape(groups, len(w) // groups, *w.shape[1:])


def _ungrouped(result: Any) -> Any:
    groups, filters, *rest = result.shape
    return result.reshape(groups * filters, *rest).swapaxes(0, 1).copy()


def _by_patches(x: Any, w: Any, spans: list[int], strides: list[int], gaps: list[int]) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (3, 4))
    patches = windows[..., :: strides[0], :: strides[1], :: gaps[0], :: gaps[1]]
    patches, inner = patches.transpose(0, 2, 5, 6, 1, 3, 4), math.prod(w.shape[2:])
    outputs = patches.shape[4:]
    product = w.reshape(*w.shape[:2], inner) @ patches.reshape(len(w), inner, math.prod(outputs))
    return product.reshape(*w.shape[:2], *outputs)


def _dilated(x: Any, w: Any, strides: list[int], gaps: list[int], ty: DType) -> SecretArray:
    """The core's kernels have no gaps. So each phase of an image becomes an image of its own."""
    axes = [_phases(*axis) for axis in zip(x.shape[3:], w.shape[3:], strides, gaps, strict=True)]
    (down, row_phases), (across, column_phases) = axes
    parts, homes = [], []
    for (rows, ys), (columns, xs) in itertools.product(row_phases, column_phases):
        images = x._positions[..., rows[:, None, :, None], columns[:, None, :]]
        images = np.moveaxis(images, 2, 4).reshape(
            len(x), x.shape[1] * len(rows) * len(columns), x.shape[2], *images.shape[-2:]
        )
        parts.append(steps.convolve(w, x._rearranged(images), (down, across), ty))
        homes.append((..., ys[:, None, :, None], xs[:, None, :]))
    shape = (*w.shape[:2], x.shape[1], *(sum(at.size for _, at in axis[1]) for axis in axes))
    if len(parts) == 1 and len(rows) == len(columns) == 1:
        return parts[0]
    places, start = np.empty(shape, np.uint32), 0
    for part, home in zip(parts, homes, strict=True):
        places[home] = np.arange(start, start + part.size).reshape(places[home].shape)
        start += part.size
    return steps.join(parts, ty)._rearranged(places)


def _phases(size: int, kernel: int, stride: int, gap: int) -> tuple[int, list[tuple[Array, Array]]]:
    """Along one axis: the stride within a phase, and for phases of each length, the places of their
    pixels and of their results. A phase is the results whose pixels are alike modulo `gap`."""
    outputs = (size - (kernel - 1) * gap - 1) // stride + 1
    # A kernel of one pixel then skips what it does not read.
    stride, gap = min(stride, size), gap if kernel > 1 else min(stride, size)
    common = math.gcd(stride, gap)
    count, step = gap // common, stride // common
    phases = []
    for firsts in np.split(np.arange(min(count, outputs))[:, None], [outputs % count]):
        if len(firsts):
            results = np.arange(0, outputs - firsts[0, 0], count)
            pixels = gap * np.arange((len(results) - 1) * step + kernel)
            phases.append((firsts * stride + pixels, firsts + results))
    return step, phases


def _check_factors(name: str, matrix: Any, x: Any) -> None:
    if matrix.ndim != 2:
        raise ValueError(f"{name} takes a matrix of weights, not the shape {matrix.shape}")
    if x.ndim not in (1, 2) or matrix.shape[1] != len(x):
        raise ValueError(f"{name}: the shapes {matrix.shape} and {x.shape} do not go together")


def _exact_type(weights: DType, x: DType) -> DType:
    if (ty := dtypes.promote(weights, x)).kind == "f":
        raise TypeError(f"this product takes integers or fixed point, but here it would be {ty}")
    return ty


def _cluster_sums(selectors: SecretArray, x: SecretArray, wide: DType) -> SecretArray:
    """`selectors @ x` for a stack of disjoint selectors, and last the sums of what none selects."""
    (clusters, rows, inner), (low, high) = selectors.shape, x._bounds
    matrix = x if x.ndim == 2 else x[:, None]
    shape = (rows, matrix.shape[1])
    # Every sum below is of some of one column's elements, which the bounds of its operands hide.
    ty = dtypes.holding(min(low, 0) * inner, max(high, 0) * inner)
    ty = ty if ty.bits < wide.bits else wide
    sums: Any = steps.matmul(selectors.reshape(clusters * rows, inner), matrix, ty)
    sums = sums.reshape(clusters, *shape)
    rest = apply("subtract", ty, steps.raw(matrix).sum(0, ty), sums.sum(0, ty))
    return steps.join([sums, rest], ty).reshape(clusters + 1, *shape)
