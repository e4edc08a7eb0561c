"""Convolutions and the products with few distinct weights, against their definitions."""

import numpy as np
import pytest

import hushgate
from support import PROTOCOLS, and_gates, assert_same, compute, run


def defined(images, kernels, stride=1, padding=0, dilation=1, groups=1):
    stride, dilation = np.broadcast_to(stride, 2), np.broadcast_to(dilation, 2)
    padding = [
        np.broadcast_to(edge, 2) for edge in ([padding] * 2 if padding in (0, 1) else padding)
    ]
    images = np.pad(images, [(0, 0), (0, 0), *padding])
    filters, channels, *size = kernels.shape
    span = (np.array(size) - 1) * dilation + 1
    result = np.zeros(
        (len(images), filters, *(images.shape[2:] - span) // stride + 1), images.dtype
    )
    for n, f, y, x in np.ndindex(result.shape):
        first = f // (filters // groups) * channels
        patch = images[n, first : first + channels, y * stride[0] :, x * stride[1] :]
        patch = patch[:, : span[0] : dilation[0], : span[1] : dilation[1]]
        result[n, f, y, x] = (patch * kernels[f]).sum().astype(images.dtype)
    return result


@pytest.mark.parametrize("seed", range(40))
def test_convolutions_of_drawn_shapes(seed):
    rng = np.random.default_rng(seed)
    groups, channels, filters, count = rng.integers(1, 3, 4).tolist()
    size, stride, dilation = rng.integers(1, [[4], [5], [5]], (3, 2))
    image = (size - 1) * dilation + rng.integers(1, 9, 2)
    padding = [0, 1, (2, 0), ((0, 1), (2, 0))][seed % 4]
    options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
    dtype = ["int8", "int32", "uint16", "float16", "int64"][seed % 5]
    most = 5 if dtype == "float16" else 100
    images = rng.integers(-most, most, (count, groups * channels, *image)).astype(dtype)
    kernels = rng.integers(-most, most, (groups * filters, channels, *size)).astype(dtype)
    expected = defined(images, kernels, **options)

    def both_ways(x, w):
        return hushgate.conv2d(x, w, **options), hushgate.conv2d(x, kernels, **options)

    for got in [*compute(both_ways, images, kernels), hushgate.conv2d(images, kernels, **options)]:
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_layers_of_fixed_point_floor_once(protocol):
    rng = np.random.default_rng(0)
    images, kernels = rng.integers(-40, 40, (1, 2, 3, 4)), rng.integers(-40, 40, (2, 2, 2, 2))
    codebook, indices = np.array([-17, 3, 30]), rng.integers(0, 3, (2, 6))
    x = images.reshape(6, 4)

    def layers(images, kernels, codebook, indices):
        x = images.reshape(6, 4)
        return (
            hushgate.conv2d(images, kernels, stride=(1, 2), padding=1),
            hushgate.clustered_matmul(codebook, indices, x),
            hushgate.sign_matmul(indices > 0, x),
        )

    arrays, types = [images / 16, kernels / 16, codebook / 16, indices], ["fixed12.4"] * 3
    got = compute(layers, *arrays, dtypes=[*types, "uint2"], protocol=protocol)
    convolved = defined(images, kernels, (1, 2), 1) >> 4
    raw = [convolved, codebook[indices] @ x >> 4, np.where(indices > 0, 1, -1) @ x]
    assert_same(got, [one / 16 for one in raw])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "uint32", "int64"])
@pytest.mark.parametrize("clusters", [1, 2, 5])
@pytest.mark.parametrize("shape", [(7,), (7, 3), (0, 2), (7, 0)])
def test_products_with_few_weights(dtype, clusters, shape):
    rng = np.random.default_rng(clusters)
    x = rng.integers(-(2**63), 2**63, shape).astype(dtype)
    codebook = rng.integers(-128, 128, clusters).astype("uint8" if clusters == 2 else "int8")
    indices = rng.integers(0, clusters, (4, len(x)), np.uint8)

    def products(x, codebook, indices):
        return hushgate.clustered_matmul(codebook, indices, x), hushgate.sign_matmul(indices > 0, x)

    expected = codebook[indices] @ x, np.where(indices > 0, 1, -1).astype(np.int8) @ x
    assert_same(compute(products, x, codebook, indices), expected)
    assert_same(products(x, codebook, indices), expected)


def test_an_index_wraps_as_in_numpy_or_else_means_the_last_entry():
    arguments = np.array([2, 30, 500]), np.array([[0, -4], [3, 1], [-3, -2]]), np.array([1, 7])
    assert_same(compute(hushgate.clustered_matmul, *arguments), np.array([3502, 710, 212]))
    assert_same(hushgate.clustered_matmul(*arguments), np.array([3502, 710, 212]))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: hushgate.conv2d(x[0], x), "4 dimensions"),
        (lambda x: hushgate.conv2d(x, x, groups=0), "one group"),
        (lambda x: hushgate.conv2d(x, x, groups=2), "do not make 2 group"),
        (lambda x: hushgate.conv2d(x, x, dilation=2), "does not fit"),
        (lambda x: hushgate.conv2d(x, x[..., :0]), "does not fit"),
        (lambda x: hushgate.conv2d(x, x, stride=0), "`stride`"),
        (lambda x: hushgate.conv2d(x, x, stride=(1, 1, 1)), "`stride`"),
        (lambda x: hushgate.conv2d(x, x, padding="same"), "`padding`"),
        (lambda x: hushgate.conv2d(x, x, padding=10**6), "over the limit"),
        (lambda x: hushgate.clustered_matmul([1], x[0, 0], [1, 2]), "do not go together"),
        (lambda x: hushgate.clustered_matmul([[1]], x[0, 0], [1, 2, 3]), "a vector of weights"),
        (lambda x: hushgate.clustered_matmul([0.5], x[0, 0], [1, 2, 3]), "would be float64"),
        (lambda x: hushgate.sign_matmul(x[0, 0], [1, 2, 3]), "takes bools"),
    ],
)
def test_refusals(function, words):
    with pytest.raises((TypeError, ValueError), match=words):
        compute(function, np.zeros((2, 2, 3, 3), int))


def test_gaps_in_a_kernel_cost_nothing():
    def cost(size, **options):
        def layer(x, w):
            return hushgate.conv2d(x[..., :size, :size], w[..., :2, :2], **options)

        return and_gates(layer, "int8", "int8", shape=(1, 1, 9, 9))

    assert cost(9, dilation=3) == cost(7) > 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: hushgate.conv2d(x[None, None], x[None, None]),
        lambda x: hushgate.clustered_matmul(x[0], x > 0, x),
        lambda x: hushgate.sign_matmul(x > 0, x),
        lambda x: x * 2,
        lambda x: x / 0.5,
    ],
)
def test_plain_warns_of_overflow(function):
    with pytest.warns(Warning, match="overflow"):
        run(
            lambda s: s.reveal(function(s.input(np.full((2, 2), 100), 0, "fixed12.4"))),
            protocol="plain",
        )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ x,
        lambda x: np.dot(x[0], x[1]),
        lambda x: np.einsum("ij,kj->k", x, x),
        lambda x: np.convolve(x[0], x[1, :3]),
        lambda x: hushgate.conv2d(x[None, None], x[None, None, :2, :2]),
        lambda x: hushgate.clustered_matmul(x[0, :2], x > 0, x),
        lambda x: np.clip(0.5 + x / 4, 0, 1) * x * 0.75,
        lambda x: x.mean() / 10,
    ],
)
def test_fixed_point_steps_fit_a_ring_of_48_bits(function, monkeypatch):
    widths, wrap = [], hushgate._array.steps.wrap

    def watch(engine, secret, ty, shape):
        widths.append(hushgate._array.dtypes.holding(*secret.bounds).bits)
        return wrap(engine, secret, ty, shape)

    monkeypatch.setattr(hushgate._array.steps, "wrap", watch)
    compute(function, np.ones((8, 8)), dtypes=["fixed32.16"])
    assert 32 <= max(widths) <= 48
