"""Sums of products, each written as a product of matrices."""

import math
import string
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements
from hushgate._array.layers import conv2d
from hushgate._array.products import matmul
from hushgate._array.ufuncs import cast
from hushgate._array.values import common_type


@implements(np.outer, np.linalg.outer)
def _outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = steps.secrets(a, b)
    return np.multiply(a.reshape(-1, 1), b.ravel(), out=out)


@implements(np.inner)
def _inner(a: Any, b: Any, /) -> Any:
    a, b = steps.secrets(a, b)
    return _tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@implements(np.vdot)
def _vdot(a: Any, b: Any, /) -> Any:
    return matmul(*(x.ravel() for x in steps.secrets(a, b)))


@implements(np.vecdot, np.linalg.vecdot)
def _vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    a, b = (np.moveaxis(x, axis, -1) for x in steps.secrets(x1, x2))
    return matmul(a[..., None, :], b[..., None])[..., 0, 0].copy()


@implements(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(-1, dtype)


@implements(np.tensordot, np.linalg.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = steps.secrets(a, b)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    first, second = normalize_axis_tuple(first, a.ndim), normalize_axis_tuple(second, b.ndim)
    if [a.shape[i] for i in first] != [b.shape[i] for i in second]:
        raise ValueError("shape-mismatch for sum")
    left = np.moveaxis(a, first, range(-len(first), 0))
    right = np.moveaxis(b, second, range(len(second)))
    rows, columns = left.shape[: a.ndim - len(first)], right.shape[len(second) :]
    inner = math.prod(a.shape[i] for i in first)
    product = matmul(left.reshape(math.prod(rows), inner), right.reshape(inner, math.prod(columns)))
    return product.reshape((*rows, *columns)).copy()


@implements(np.correlate)
def _correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    x, kernel = steps.secrets(a, v)
    if x.ndim != 1 or kernel.ndim != 1 or not x.size or not kernel.size:
        raise ValueError("a convolution takes two vectors that are not empty")
    if len(kernel) > len(x):
        return _correlate(kernel, x, mode)[::-1]
    size = len(kernel)
    # Padding with zeros would cost gates, and turn an infinity into NaN.
    spare = len(np.correlate(np.zeros(size), np.zeros(size), mode)) - 1
    before = [matmul(x[: size - cut], kernel[cut:])[None] for cut in range((spare + 1) // 2, 0, -1)]
    after = [matmul(x[cut - size :], kernel[:-cut])[None] for cut in range(1, spare // 2 + 1)]
    if common_type(x, kernel).kind == "f":
        valid = matmul(np.lib.stride_tricks.sliding_window_view(x, size), kernel)
    else:
        valid = conv2d(x[None, None, None], kernel[None, None, None]).ravel()
    return np.concatenate([*before, valid, *after])


@implements(np.convolve)
def _convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    kernel, x = sorted((one if one.ndim else one[None] for one in steps.secrets(v, a)), key=len)
    return _correlate(x, kernel[::-1], mode)


@implements(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    coefficients, x = steps.secrets(p, x)
    total = np.zeros_like(x)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@implements(np.einsum)
def _einsum(
    subscripts: Any,
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    casting: str = "safe",
    optimize: Any = "greedy",
) -> Any:
    if not isinstance(subscripts, str):
        raise TypeError("np.einsum on secret arrays takes its subscripts as a string")
    arrays = steps.secrets(*operands)
    ty = common_type(*arrays) if dtype is None else dtypes.parse(dtype)
    # NumPy checks the subscripts, on arrays that cost it nothing.
    np.einsum(subscripts, *(np.zeros([min(n, 1) for n in x.shape]) for x in arrays))
    names, wanted = _spelled_out(subscripts.replace(" ", ""), [x.ndim for x in arrays])
    stand_ins = (np.broadcast_to(0, x.shape) for x in arrays)
    path, _ = np.einsum_path(f"{','.join(names)}->{wanted}", *stand_ins, optimize=optimize)
    lengths: dict[str, int] = {}
    for labels, x in zip(names, arrays, strict=True):
        lengths |= {
            label: n for label, n in zip(labels, x.shape, strict=True) if lengths.get(label, 1) == 1
        }
    terms = [
        _distinct(labels, cast(x, ty, casting), lengths)
        for labels, x in zip(names, arrays, strict=True)
    ]
    for group in path[1:]:
        pending = [terms.pop(i) for i in sorted(group, reverse=True)]
        while len(pending) > 1:
            first, second = pending.pop(), pending.pop()
            needed = wanted + "".join(labels for labels, _ in terms + pending)
            pending.append(_contracted(first, second, needed, lengths))
        terms += pending
    result = _arranged(terms[0], wanted)
    return steps.deliver(result if result.ndim else result.copy(), out, casting)


#: An array, with one letter for each dimension.
_Term = tuple[str, Any]


def _spelled_out(subscripts: str, dimensions: list[int]) -> tuple[list[str], str]:
    """The operands' and the result's letters, with letters for `...` too."""
    left, arrow, wanted = subscripts.partition("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    spans = [
        n + 3 - len(name) if "." in name else 0
        for name, n in zip(left.split(","), dimensions, strict=True)
    ]
    names = [
        name.replace("...", spare[:n][::-1]) for name, n in zip(left.split(","), spans, strict=True)
    ]
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    return names, wanted.replace("...", spare[: max(spans)][::-1])


def _distinct(labels: str, x: Any, lengths: dict[str, int]) -> _Term:
    """Broadcasts, and takes the diagonal of a letter that repeats."""
    shape = tuple(lengths[label] for label in labels)
    x = x if x.shape == shape else np.broadcast_to(x, shape)
    kept = "".join(dict.fromkeys(labels))
    return kept, x._rearranged(np.asarray(np.einsum(f"{labels}->{kept}", x._positions)))


def _arranged(term: _Term, order: str) -> Any:
    """Sums over the letters that are not in `order`, and puts the others so."""
    labels, x = term
    if gone := tuple(i for i, label in enumerate(labels) if label not in order):
        x = x.sum(gone, x._type)
    kept = [label for label in labels if label in order]
    return x.transpose([kept.index(label) for label in order])


def _contracted(first: _Term, second: _Term, needed: str, lengths: dict[str, int]) -> _Term:
    a, b = first[0], second[0]
    batch = "".join(c for c in a if c in b and c in needed)
    inner = "".join(c for c in a if c in b and c not in needed)
    rows = "".join(c for c in a if c not in b and c in needed)
    columns = "".join(c for c in b if c not in a and c in needed)

    def stack(term: _Term, *groups: str) -> Any:
        return _arranged(term, "".join(groups)).reshape(
            [math.prod(lengths[c] for c in group) for group in groups]
        )

    product = matmul(stack(first, batch, rows, inner), stack(second, batch, inner, columns))
    return batch + rows + columns, product.reshape([lengths[c] for c in batch + rows + columns])
