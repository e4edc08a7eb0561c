"""Checks what a user passes to `compile`."""

import math
import numbers
from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate._errors import InputError
from hushgate.nn._architecture import Preprocessing
from hushgate.nn._compiler.head import Head
from hushgate.nn._compiler.settings import MOST_BITS, MOST_CLUSTERS, Wishes
from hushgate.nn._graph import Graph

_PROTOCOLS = ("auto", "yao", "malicious", "gmw", "bmr")


def wishes(
    max_loss: Any,
    weight_bits: Any,
    activation_bits: Any,
    clusters: Any,
    headroom: Any,
    protocol: Any,
) -> Wishes:
    """All that steers the search."""
    if not 0 <= real("max_loss", max_loss) < 1:
        raise InputError("`max_loss` is a fraction from 0 to below 1: 0.01 is one percent")
    if protocol not in _PROTOCOLS:
        raise InputError(f"`protocol` is one of {', '.join(_PROTOCOLS)}, not {protocol!r:.40}")
    if headroom is not None and not -8 <= real("headroom", headroom) <= 12:
        raise InputError("`headroom` is from -8 to 12 bits")
    result = Wishes(
        float(max_loss),
        whole("weight_bits", weight_bits, 1, MOST_BITS),
        whole("activation_bits", activation_bits, 2, MOST_BITS),
        whole("clusters", clusters, 0, MOST_CLUSTERS),
        None if headroom is None else float(headroom),
        protocol,
    )
    if clusters == 1 or (clusters and weight_bits == 1):
        raise InputError("`clusters` is 0 or at least 2, and needs weights of more than one bit")
    return result


def whole(name: str, value: Any, least: int, most: int) -> int | None:
    """`None` stays."""
    if value is None:
        return None
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise InputError(f"`{name}` is a whole number, not {value!r:.40}")
    if not least <= int(value) <= most:
        raise InputError(f"`{name}` is from {least} to {most}, not {value}")
    return int(value)


def real(name: str, value: Any) -> float:
    """A finite number."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"`{name}` is a finite number, not {value!r:.40}")
    return float(value)


def as_array(what: str, values: Any) -> Array:
    """Also of a tensor of torch's."""
    try:
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except ValueError:
        raise InputError(f"{what} must not be ragged") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be made of numbers")
    return array


def preprocessing_for(
    graph: Graph, scale: Any, mean: Any, std: Any, crop: Any, bgr: Any
) -> Preprocessing:
    """With the axis of channels, which a user need not name."""
    means, stds = (
        as_array(f"`{name}`", default if given is None else given).astype(float).ravel().tolist()
        for name, given, default in (("mean", mean, 0), ("std", std, 1))
    )
    axis = _channel_axis(graph, max(len(means), len(stds)))
    result = Preprocessing(real("scale", scale), means, stds, axis, real("crop", crop), bool(bgr))
    result.check(graph.nodes[0].shape)
    return result


def checked_labels(labels: Any, head: Head, scores: Array) -> Array | None:
    """A class for each sample, or for each element of a model that labels many."""
    if labels is None:
        return None
    array, shape = as_array("the labels", labels), (len(scores), *head.shape)
    if [n for n in array.shape if n != 1] != [n for n in shape if n != 1]:
        raise InputError(
            f"the labels have the shape {array.shape}, but the calibration samples need {shape}"
        )
    classes = 2 if head.axis is None else scores.shape[head.axis + 1]
    if not np.isin(array, np.arange(classes)).all():
        raise InputError(f"a label of this model is a whole number from 0 to {classes - 1}")
    return array.reshape(shape).astype(np.int64)


def _channel_axis(graph: Graph, count: int) -> int:
    """The axis that becomes the first convolution's channels; else one of `count` numbers."""
    shape = graph.nodes[0].shape
    # For each node that only moved or scaled the input, the input's axis behind each of its own.
    origins = {0: list(range(len(shape)))}
    for place, node in enumerate(graph.nodes[1:], 1):
        source = next((one for one in node.inputs if one in origins), None)
        if source is None:
            continue
        before, axes = graph.nodes[source].shape, origins[source]
        if node.op == "conv":
            if axes[0] >= 0 and count in (1, shape[axes[0]]):
                return axes[0]
            break
        if node.op == "transpose":
            origins[place] = [axes[one] for one in node.options["axes"]]
        elif node.op == "reshape":
            long = [(n, axis) for n, axis in zip(before, axes, strict=True) if n > 1]
            if [n for n, _ in long] == [n for n in node.shape if n > 1]:
                origins[place] = [long.pop(0)[1] if n > 1 else -1 for n in node.shape]
        elif node.op != "dense" and len(node.shape) == len(before):
            origins[place] = axes
    wanted = (count,) if count > 1 else (1, 3, 4) if len(shape) == 3 else ()
    ends = [0, len(shape) - 1] if shape else []
    return next((axis for axis in [*ends, *range(len(shape))] if shape[axis] in wanted), 0)
