"""`Resize` and `Upsample`, an axis at a time."""

import math
from typing import Any

import numpy as np

from hushgate._array.clear import Array
from hushgate.nn._onnx._builder import Builder, Flaw, Tensor, check_size, check_stretched, require
from hushgate.nn._onnx._operators import Call, axes_of, operator


@operator("Resize", "Upsample")
def _resize(graph: Builder, call: Call) -> Tensor:
    x, settings = call.x, dict(call.attributes)
    is_old = call.version < 11
    if is_old:
        settings["coordinate_transformation_mode"] = "asymmetric"
    axes = axes_of(settings.get("axes") or range(x.ndim), x.ndim)
    is_cropped = settings["coordinate_transformation_mode"] == "tf_crop_and_resize"
    region = call.constant(1).reshape(2, -1).T.tolist() if is_cropped else [(0, 1)] * len(axes)
    targets = _targets(call, [x.shape[axis] for axis in axes])
    for axis, (size, scale), ends in zip(axes, targets, region, strict=True):
        length = x.shape[axis]
        if (size, scale, *ends) == (length, 1, 0, 1):
            continue
        check_stretched(x, axis, size)
        require(size, "its result is empty")
        places = _sources(settings["coordinate_transformation_mode"], length, size, scale, ends)
        if settings["mode"] == "nearest":
            rounding = settings.get("nearest_mode", "floor" if scale >= 1 else "ceil")
            x = graph.take(x, axis, _nearest(places, rounding).clip(0, length - 1))
        else:
            windows, factors = _taps(places, length, scale, settings)
            x = graph.along("blend", x, axis, size, windows=windows, factors=factors)
        if is_cropped and (is_outside := (places < 0) | (places > length - 1)).any():
            is_outside = is_outside.reshape(-1, *[1] * (x.ndim - 1 - axis))
            x = graph.affine(x, ~is_outside, is_outside * settings["extrapolation_value"])
    return x


def _targets(call: Call, lengths: list[int]) -> list[tuple[int, float]]:
    """Each axis's new length and its scale."""
    sizes = call.integers(3)
    if not sizes:
        scales = call.constant(1 if call.version < 11 else 2, "scales").astype(np.float32)
        require((scales > 0).all(), "its scales are not positive")
        # The product is rounded to float32, as runtimes do it, so that 10 * 0.7 is 7.
        return [(int(s * np.float32(n)), float(s)) for s, n in zip(scales, lengths, strict=True)]
    ratios = [size / length for size, length in zip(sizes, lengths, strict=True)]
    policy = call.attributes.get("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return list(zip(sizes, ratios, strict=True))
    scale = {"not_larger": min, "not_smaller": max}[policy](ratios)
    return [(int(scale * length + 0.5), scale) for length in lengths]


def _sources(mode: str, length: int, size: int, scale: float, ends: Any) -> Array:
    """Where each new element lies among the old ones."""
    new = np.arange(size)
    match mode:
        case "asymmetric":
            places = new / scale
        case "half_pixel" | "pytorch_half_pixel":
            places = ((new + 0.5) / scale - 0.5) * (size > 1 or mode == "half_pixel")
        case "half_pixel_symmetric":
            places = (length - size / scale) / 2 + (new + 0.5) / scale - 0.5
        case "tf_half_pixel_for_nn":
            places = (new + 0.5) / scale
        case "align_corners":
            places = new * (length - 1) / max(size - 1, 1)
        case "tf_crop_and_resize":
            places = (
                np.linspace(ends[0], ends[1], size) if size > 1 else np.full(1, sum(ends) / 2)
            ) * (length - 1)
        case _:
            raise Flaw("its `coordinate_transformation_mode` is unknown")
    # Scales are float32, so a place that misses a whole or a half by their error is meant to be it.
    halves = np.round(places * 2) / 2
    return np.where(np.abs(places - halves) <= 1e-7 * (np.abs(places) + 1), halves, places)


def _nearest(places: Array, rounding: str) -> Array:
    function, shift = {
        "floor": (np.floor, 0.0),
        "ceil": (np.ceil, 0.0),
        "round_prefer_floor": (np.ceil, -0.5),
        "round_prefer_ceil": (np.floor, 0.5),
    }[rounding]
    return np.asarray(function(places + shift), np.int64)


def _taps(
    places: Array, length: int, scale: float, settings: dict[str, Any]
) -> tuple[Array, Array]:
    """The old elements that each new one is made of, and their factors."""
    require(settings["mode"] in ("linear", "bilinear", "cubic"), "its `mode` is unknown")
    is_cubic = settings["mode"] == "cubic"
    squeeze = min(scale, 1) if settings.get("antialias") else 1
    reach = math.ceil((1 + is_cubic) / squeeze)
    check_size([len(places), 2 * reach])
    windows = np.floor(places).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    gap = np.abs(windows - places[:, None]) * squeeze
    if is_cubic:
        # Keys, "Cubic convolution interpolation for digital image processing", 1981.
        a = settings["cubic_coeff_a"]
        near, far = ((a + 2) * gap - a - 3) * gap**2 + 1, a * (gap - 1) * (gap - 2) ** 2
        factors = np.where(gap <= 1, near, far * (gap < 2))
    else:
        factors = np.maximum(1 - gap, 0)
    if settings.get("exclude_outside"):
        factors *= (windows >= 0) & (windows < length)
    totals = factors.sum(1, keepdims=True)
    return windows.clip(0, length - 1), factors / np.where(totals, totals, 1)
