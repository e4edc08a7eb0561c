"""Importing whole models: what folds, batches, outputs, files, and what is refused."""

import json
import pickle
import sys
import tracemalloc
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from hushgate import InputError
from hushgate.nn._floats import evaluate
from hushgate.nn._onnx import load
from networks import CASES, IMAGE, NORMALISE, ROW, model, run_singly, samples, statistics


def ops(graph):
    return " ".join(node.op for node in graph.nodes[1:])


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        load(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def assert_agrees(network, shape, reference=None):
    x = samples(shape)
    expected = run_singly(reference or network, x)
    np.testing.assert_allclose(evaluate(load(network, shape), x), expected, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("name", ["mnist_zoo", "mnist_pytorch", "cifar10_resnet8"])
def test_public_models(shared, name):
    path = shared / "onnx" / f"{name}.onnx"
    (shape,) = json.loads((path.parent / "models.json").read_text())[path.name]["inputs"].values()
    assert_agrees(path, tuple(shape[1:]))
    assert not {"affine", "transpose"} & set(ops(load(path)).split())


# Folding.


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("conv-norm", "conv"),
        ("dense-norm", "dense"),
        ("matmul-13", "dense"),
        ("gemm-weights-first", "dense"),
        ("norm-conv", "relu conv"),
        ("norm-flatten-dense", "relu reshape dense"),
        ("norm-padded-conv", "relu affine conv"),
        ("conv-norm-beside-a-reader", "conv affine add"),
        ("conv-bias-by-place", "conv affine"),
        ("pad-conv", "conv"),
        ("weight-norm", "dense"),
        ("Identity-7", ""),
        ("Transpose-batch", "softmax"),
        ("Clip-low", "relu"),
        ("Clip-spelled-out", "clip"),
        ("HardSwish-spelled-out-13", "hard_swish"),
        ("Sign-straight-through", "sign"),
        ("Where-sign", "sign affine sign"),
        (
            "channels-last",
            "transpose conv relu conv add concatenate pool_max pool_max reshape dense",
        ),
        ("channels-last-1d", "transpose reshape conv relu mean reshape"),
    ],
)
def test_what_is_left(name, expected):
    assert ops(load(CASES.get(name, CASES.get(f"{name}-17")).model())) == expected


def test_binary_layers_keep_one_magnitude_for_each_filter():
    graph = load(CASES["binary-17"].model())
    assert ops(graph) == "sign conv pool_max pool_max affine sign affine reshape dense"
    sizes = np.abs(graph.nodes[-1].options["weights"])
    assert (sizes == sizes[0]).all()
    assert len(set(sizes[0])) == 3


def test_scales_of_unlike_features_stay_out_of_the_weights():
    body = "a = Mul(x, c) y = MatMul(a, w)"
    assert ops(load(model(body, (2,), c=[0.5, 2.0], w=(2, 3)))) == "dense"
    assert ops(load(model(body, (2,), c=[0.001, 2.0], w=(2, 3)))) == "affine dense"


def test_trained_slopes_stay_private():
    graph = load(model("y = PRelu(x, slope)", ROW, slope=[0.123]))
    assert {name for node in graph.nodes for name in node.options} == {"scale", "bias"}


def random_network(rng):
    """Moves, scales and layers in any order, some of whose results are read twice."""
    lines, constants, tensors = [], {}, [("x", [int(n) for n in rng.integers(1, 4, 3)])]
    for step in range(12):
        (x, shape), c = tensors[-1], f"c{step}"
        axis, order = int(rng.integers(3)), rng.permutation(3).tolist()
        resized = [2 if one == axis else n for one, n in enumerate(shape)]
        some = tuple(n if rng.random() < 0.4 else 1 for n in shape)
        alike = [name for name, other in tensors if other == shape]
        pads = [0, *rng.integers(0, 2, 3).tolist()] * 2
        choices = [
            (f"Transpose<perm={[0, *(a + 1 for a in order)]}>({x})", [shape[a] for a in order], 0),
            (f"Reshape({x}, {c})", [shape[a] for a in order], [0, *(shape[a] for a in order)]),
            (f"Mul({x}, {c})", shape, some),
            (f"Sub({c}, {x})", shape, some),
            (f"Max({c}, {x})", shape, some),
            (f"Add({x}, {rng.choice(alike)})", shape, 0),
            (f"Softmax<axis={axis + 1}>({x})", shape, 0),
            (f"Gather<axis={axis + 1}>({x}, {c})", resized, [-1, 0]),
            (f"ReduceMean<axes=[{axis + 1}]>({x})", [*shape[:axis], 1, *shape[axis + 1 :]], 0),
            (f"Pad({x}, {c})", [n + 2 * p for n, p in zip(shape, pads[1:4], strict=True)], pads),
            (f"Conv({x}, {c})", [2, *shape[1:]], (2, shape[0], 1, 1)),
            (f"MatMul({x}, {c})", [*shape[:2], 2], (shape[2], 2)),
        ]
        text, shape, constants[c] = choices[rng.integers(len(choices))]
        lines.append(f"t{step} = {text}")
        tensors.append((f"t{step}", shape))
    lines.append(f"f = Flatten(t{step}) y = MatMul(f, w)")
    shape = tuple(tensors[0][1])
    return model(" ".join(lines), shape, w=(int(np.prod(tensors[-1][1])), 2), **constants), shape


def test_folding_keeps_the_results_of_random_networks():
    rng = np.random.default_rng(4)
    for _ in range(80):
        assert_agrees(*random_network(rng))


# Batches and shapes.


@pytest.mark.parametrize(
    ("batch", "target"), [(1, [1, 168]), (4, [4, -1]), ("N", [1, 168]), ("N", [1, -1])]
)
def test_a_batch_written_into_the_model_does_not_bind(batch, target):
    body = "a = Reshape(x, s) y = MatMul(a, w)"
    reference = model(body, s=[-1, 168], w=(168, 2))
    assert_agrees(model(body, batch=batch, s=target, w=(168, 2)), IMAGE, reference)


def test_a_squeeze_that_would_take_a_batch_of_one():
    body = "a = GlobalAveragePool(x) b = {}(a) y = Gemm(b, w)"
    reference = model(body.format("Flatten"), w=(4, 2))
    assert_agrees(model(body.format("Squeeze"), w=(4, 2)), IMAGE, reference)


def test_the_length_of_an_open_batch_is_one():
    body = "s = Shape<end=1>(x) n = Cast<to=1>(s) y = Div(x, n)"
    assert_agrees(model(body, ROW), ROW)


@pytest.mark.parametrize("batch", ["N", 6])
@pytest.mark.parametrize(
    "body",
    [
        "y = Softmax<axis=0>(x)",
        "a = ReduceMean<axes=[0]>(x) y = Sub(x, a)",
        "y = ReduceMax(x)",
        "y = ArgMax(x)",
        "y = Concat<axis=0>(x, x)",
        "y = Gather(x, zero)",
        "y = Gemm<transA=1>(x, x)",
        "y = Gemm<transB=1>(x, x)",
        "a = Flatten<axis=0>(x) y = Softmax(a)",
        "s = Shape(x) n = Gather(s, zero) r = Range(zero, n, one) c = Cast<to=1>(r)"
        "t = Transpose(x) y = Add(t, c)",
    ],
)
def test_a_model_that_mixes_samples_is_refused(body, batch):
    assert "mixes the samples" in refusal(model(body, ROW, batch=batch, zero=0, one=1))


def test_a_model_without_a_batch():
    network = model("y = MatMul(x, w)", (4, 6), batch=None, w=(6, 2))
    assert [node.shape for node in load(network, (4, 6)).nodes] == [(4, 6), (4, 2)]
    network = model("y = MatMul(x, w)", ROW, batch=None, w=(6, 2))
    assert [node.shape for node in load(network).nodes] == [(6,), (2,)]


def test_a_sample_fills_open_lengths():
    network = model("a = Conv(x, w) y = GlobalMaxPool(a)", (1, "H", "W"), w=(2, 1, 3, 3))
    assert_agrees(network, (1, 5, 8))
    assert load(network, (5, 8)).nodes[0].shape == (1, 5, 8)
    assert load(model("y = Relu(x)", (2, "T")), (10,)).nodes[0].shape == (2, 5)
    assert "shape (1, ?, ?), so it needs a sample" in refusal(network)
    assert "shape (1, ?, ?), not (3, 5, 8)" in refusal(network, (3, 5, 8))
    assert "larger than its input, of shape (1, 1, 2, 8)" in refusal(network, (1, 2, 8))
    shapeless = model("y = Relu(x)", ends="(float[] x) => (float[] y)")
    assert load(shapeless, (2, 3)).nodes[0].shape == (2, 3)
    assert "needs a sample" in refusal(shapeless)
    with pytest.raises(InputError, match=r"shape \(1, 5, 8\), not \(4,\)"):
        evaluate(load(network, (5, 8)), np.zeros((2, 4)))


# Inputs and outputs.


def test_several_inputs_are_refused_unless_they_are_weights_or_unused():
    ends = "(float[N,6] x, float[6] b, float[N] unused) => (float[] y)"
    assert "2 inputs, 'x', 'b'" in refusal(model("y = Add(x, b)", ends=ends))
    assert ops(load(model("y = Add(x, b)", ends=ends, b=(6,)))) == "affine"


def test_the_final_scores_are_chosen_among_outputs():
    network = model(
        """features = Relu(x) p = Softmax(features) i = ArgMax<axis=1>(p)
        label = ai.onnx.ml.ArrayFeatureExtractor(classes, i)
        scores = ai.onnx.ml.ZipMap<classlabels_int64s=[3,5]>(p)""",
        ends="(float[N,2] x) => (int64[] label, float[] features, seq(map(int64, float)) scores)",
        classes=[3, 5],
    )
    assert ops(load(network)) == "relu softmax"
    assert ops(load(network, output="features")) == "relu"
    assert "only 'label', 'features', 'scores'" in refusal(network, output="logits")


def test_of_unrelated_outputs_the_first_is_taken_with_a_warning():
    network = model("y = Relu(x) z = Erf(x)", ends="(float[N,2] x) => (float[] y, float[] z)")
    with pytest.warns(RuntimeWarning, match="'y', 'z', only the first"):
        assert ops(load(network)) == "relu"


# Forms of a model.


def test_local_functions():
    functions = """
    <domain: "local", opset_import: ["": 17]> leak <slope> (a) => (b) {
        b = LeakyRelu<alpha: float = @slope>(a) }
    <domain: "local", opset_import: ["": 17, "local": 1]> block (a, m) => (b) {
        c = MatMul(a, m) b = local.leak<slope=0.3>(c) }"""
    body = "a = local.block(x, w) y = local.block(a, w)"
    assert_agrees(model(body, ROW, functions=functions, w=(6, 6)), ROW)


def test_nodes_out_of_order():
    assert ops(load(model("y = Relu(a) a = Tanh(x)"))) == "tanh relu"
    assert "cycle" in refusal(model("y = Add(x, a) a = Tanh(y)"))


def test_sparse_and_narrow_weights():
    x, network = samples((3,)), model("y = Mul(x, w)", (3,))
    values, places = numpy_helper.from_array(np.float32([2]), "w"), np.array([1])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(places), [3])
    network.graph.sparse_initializer.append(sparse)
    assert np.array_equal(evaluate(load(network), x), x * [0, 2, 0])
    for ty in (TensorProto.FLOAT16, TensorProto.BFLOAT16):
        network = model("y = Div(x, w)", (3,))
        network.graph.initializer.append(helper.make_tensor("w", ty, [3], [1, 2, 4]))
        assert np.array_equal(evaluate(load(network), x), x / [1, 2, 4])


def test_forms_of_the_newest_opsets():
    if onnx.defs.onnx_opset_version() < 29:
        pytest.skip("the installed ONNX is older")
    shape, w = (2, 4, 6), (6, 3)
    assert_agrees(
        model("y = Gemm(x, w)", shape, 29, w=w), shape, model("y = MatMul(x, w)", shape, w=w)
    )
    body = (
        'a = SpaceToDepth<blocksize=2, mode="CRD">(x) y = DepthToSpace<blocksize=2, mode="CRD">(a)'
    )
    assert_agrees(model(body, shape, 28), shape, model("y = Identity(x)", shape))


# Refusals.


def test_unsupported_operators_are_listed_at_once_before_any_weight_is_read():
    network = model(
        """[first] a = Erf(x) b = MatMul(a, w) [second] c = Erf(b) d = local.Mine(c)
        e = Div(w, d) r = RandomNormal<shape=[6]>() y = Add(e, r) unused = Cosh(x)""",
        ROW,
        w=(6, 6),
    )
    network.graph.initializer[0].raw_data = b"damaged"
    assert refusal(network) == (
        "the model has unsupported operators: Erf at 'first', 'second'; local.Mine at 'd'; "
        "Div whose `B` depends on the input at 'e'; RandomNormal at 'r'"
    )


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (model("y = Relu(x)", opset=6), "has opset 6; export it with 7 or later"),
        (model("y = Relu(x)", opset=99), "pip install --upgrade onnx"),
        (model("y = HardSwish(x)", opset=13), "HardSwish of opset 13 at 'y'"),
        (model("a = QuantizeLinear(x, s) y = DequantizeLinear(a, s)", s=0.1), "the float model"),
        (model("y = Conv(x, w)", (1, 3, 3, 3), w=(1, 1, 2, 2, 2)), "only 1-D and 2-D"),
        (model("y = Conv(x, w)", w=(2, 3, 1, 1)), "(2, 3, 1, 1), do not suit an input of shape"),
        (model("y = Conv<strides=[0,1]>(x, w)", w=(2, 4, 1, 1)), "window is malformed"),
        (
            model("y = MatMul(x, w)", ROW, w=(5, 2)),
            "node 'y' (MatMul): it multiplies shapes (1, 6) and (5, 2)",
        ),
        (model("y = Add(x, w)", ROW, w=(5,)), "inputs or attributes do not suit it"),
        (model("y = Add(x)"), "wrong inputs"),
        (model("y = Add(x, nothing)"), "it reads 'nothing'"),
        (model("y = Relu<alpha=1.0>(x)"), "attribute 'alpha'"),
        (model("y = Softmax<axis=4>(x)"), "has no axis 4"),
        (model("y = Gather<axis=1>(x, i)", i=[4]), "outside its axis"),
        (model("y = Mul(x, w)", w=np.nan), "infinite or not a number"),
        (model("y = Div(x, w)", w=0.0), "infinite or not a number"),
        (model("y = Div(x, w)", w=2), "division of integers"),
        (model("y = Cast<to=7>(x)"), "only casts to floats"),
        (model("y = Pow(x, w)", w=0.5), "only the exponents"),
        (model('y = Dropout(x, "", yes)', yes=np.True_), "evaluation mode"),
        (model(f"y, a, b = {NORMALISE('x')}", **statistics(4)), "evaluation mode"),
        (model("a, y = MaxPool<kernel_shape=[2,2]>(x)"), "only its first output"),
        (model("y = Shape(x)"), "does not depend on its input's values"),
        (model("y = Relu(w)", w=(2,)), "depends on no input"),
        (5, "not int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(network, message):
    assert message in refusal(network)


HUGE = 1 << 40


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ("c = ConstantOfShape(s) y = Add(x, c)", {"s": [HUGE]}),
        ("c = Expand(a, s) y = Add(x, c)", {"a": 1.0, "s": [HUGE]}),
        ("c = Tile(a, s) y = Add(x, c)", {"a": [1.0], "s": [HUGE]}),
        ("c = Range(a, b, d) y = Add(x, c)", {"a": 0, "b": HUGE, "d": 1}),
        ("c = Range(a, b, d) y = Add(x, c)", {"a": -(2**63), "b": 2**63 - 1, "d": 2**20}),
        ("t = Transpose(a) c = Add(a, t) y = Add(x, c)", {"a": (1 << 14, 1)}),
        ("a = ConstantOfShape(s) c = MatMul(a, a) y = Add(x, c)", {"s": [1500, 1500]}),
        (
            f"c = DequantizeLinear<axis=0, block_size={HUGE}>(a, s) y = Add(x, c)",
            {"a": np.int8([1, 2]), "s": [1.0]},
        ),
        ("y = Expand(x, s)", {"s": [HUGE, 1, 1, 1, 1]}),
        ("y = Tile(x, s)", {"s": [1, 1, 1, HUGE]}),
        ("y = Pad(x, s)", {"s": [0] * 7 + [HUGE]}),
        ('y = Resize(x, "", s)', {"s": [1, 1, 1, 1e9]}),
        (f"y = MaxPool<kernel_shape=[1,{HUGE}], pads=[0,0,0,{HUGE}]>(x)", {}),
        (f"y = ConvTranspose<strides=[1,{HUGE}]>(x, w)", {"w": (4, 1, 1, 1)}),
    ],
)
def test_a_small_model_cannot_ask_for_much(body, constants):
    assert "over the limit" in refusal(model(body, opset=21, **constants))


LONG = 1 << 24


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ('y = Resize<axes=[2]>(x, "", "", s)', {"s": [LONG]}),
        ("y = Tile(x, s)", {"s": [1, 1, 1, LONG // 4]}),
        ('y = Pad<mode="edge">(x, s)', {"s": [0] * 7 + [LONG]}),
        ("y = Expand(x, s)", {"s": [LONG, 1, 1, 1, 1]}),
        (f"y = MaxPool<kernel_shape=[1,1], pads=[0,0,0,{LONG}]>(x)", {}),
        (f"y = ConvTranspose<strides=[1,{LONG // 4}]>(x, w)", {"w": (4, 1, 1, 1)}),
    ],
)
def test_an_axis_that_fits_the_limit_alone_is_refused_before_its_indices_are_made(body, constants):
    network = model(body, opset=21, **constants)
    tracemalloc.start()
    try:
        assert "over the limit" in refusal(network)
        assert tracemalloc.get_traced_memory()[1] < LONG
    finally:
        tracemalloc.stop()


def test_limits_on_the_whole_model():
    assert "over the limit" in refusal(model("y = Relu(x)", (HUGE,)))
    assert "over the limit" in refusal(model("y = Relu(x)", batch=HUGE))
    chain = "t0 = Relu(x) " + " ".join(f"t{n + 1} = Relu(t{n})" for n in range(20))
    assert "activations" in refusal(model(chain + " y = Relu(t20)", (1 << 27,), batch=1))
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    doubling = " ".join(
        f"{header} f{n} (a) => (b) {{ c = local.f{n + 1}(a) b = local.f{n + 1}(c) }}"
        for n in range(40)
    )
    assert "100,000 nodes" in refusal(model("y = local.f0(x)", functions=doubling))
    endless = f"{header} f (a) => (b) {{ b = local.f(a) }}"
    assert "call themselves" in refusal(model("y = local.f(x)", functions=endless))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'hushgate[nn]'" in refusal("net.onnx")


# Files.


def saved_externally(folder, location="net.data", **entries):
    """A model whose weights are in `folder/net.data`, but said to be at `location`."""
    folder.mkdir()
    network = model("y = MatMul(x, w)", ROW, w=(6, 2))
    weights = network.graph.initializer[0]
    (folder / "net.data").write_bytes(b"12345678" + weights.raw_data)
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": 8, **entries}.items():
        weights.external_data.add(key=key, value=str(value))
    (folder / "net.onnx").write_bytes(network.SerializeToString())
    return folder / "net.onnx"


def test_external_weights(tmp_path):
    network = CASES["conv-norm-17"].model()
    onnx.save(
        CASES["conv-norm-17"].model(), tmp_path / "a", save_as_external_data=True, size_threshold=0
    )
    assert_agrees(tmp_path / "a", IMAGE, network)
    path = saved_externally(tmp_path / "model", "./alias")
    (tmp_path / "model/alias").symlink_to("net.data")
    (tmp_path / "link").symlink_to("model")
    assert_agrees(str(tmp_path / "link/net.onnx"), ROW, model("y = MatMul(x, w)", ROW, w=(6, 2)))
    assert "give the model's path" in refusal(onnx.load(path, load_external_data=False))


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("../other/net.data", {}, "outside its folder"),
        ("..\\other\\net.data", {}, "outside its folder"),
        ("{}/other/net.data", {}, "outside its folder"),
        ("file", {}, "a link out of its folder"),
        ("folder/net.data", {}, "a link out of its folder"),
        ("absent.data", {}, "'absent.data', and there is no such file"),
        (".", {}, "no such file"),
        ("net.data", {"offset": 9}, "cut short"),
        ("net.data", {"offset": -1}, "damaged"),
        ("net.data", {"length": HUGE}, "damaged"),
        ("net.data", {"length": 4}, "damaged"),
    ],
)
def test_external_weights_come_only_from_the_folder(tmp_path, location, entries, message):
    saved_externally(tmp_path / "other")
    path = saved_externally(tmp_path / "model", location.format(tmp_path), **entries)
    (tmp_path / "model/file").symlink_to(tmp_path / "other/net.data")
    (tmp_path / "model/folder").symlink_to(tmp_path / "other")
    assert message in refusal(path)


def test_files_that_are_not_models(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    path, whole = tmp_path / "net.pt", CASES["conv-7"].model().SerializeToString()
    assert refusal(path) == f"cannot read {path}: No such file or directory"
    assert "is not a file" in refusal(tmp_path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("net/data.pkl", pickle.dumps(Touches()))
    assert "as PyTorch saves" in refusal(path)
    for data, message in [
        (pickle.dumps(Touches()), "is a pickle"),
        (b"", "is empty"),
        (whole[: len(whole) // 2], "is damaged"),
        (b"a,b\n1,2\n", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        path.write_bytes(data)
        assert message in refusal(path)
    assert not (tmp_path / "touched").exists()


def damaged_loads(network, path, rng):
    data = bytearray(network.SerializeToString())
    data[rng.integers(len(data))] = rng.choice([rng.integers(8), rng.integers(256)])
    path.write_bytes(data)
    try:
        graph = load(path)
    except InputError as error:
        message = str(error)
    else:
        with np.errstate(all="ignore"):
            assert evaluate(graph, samples(graph.nodes[0].shape)).shape[1:] == graph.nodes[-1].shape
        return True
    assert message.isprintable()
    return False


def test_a_damaged_byte_gives_a_graph_or_one_line(tmp_path):
    rng = np.random.default_rng(5)
    loaded = [damaged_loads(case.model(), tmp_path / "net.onnx", rng) for case in CASES.values()]
    assert 0 < sum(loaded) < len(loaded)


# PyTorch.


def test_a_module_is_exported_quietly_and_left_alone(capfd):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    layers = torch.nn
    module = layers.Sequential(
        layers.Conv2d(4, 3, 3, padding=1, padding_mode="circular"),
        layers.BatchNorm2d(3),
        layers.PReLU(3),
        layers.Dropout(),
        layers.Flatten(),
        layers.Linear(126, 2),
    ).double()
    x = torch.from_numpy(samples(IMAGE)).double()
    module(x)
    module[0].eval()
    before = {name: value.clone() for name, value in module.state_dict().items()}
    graph = load(module, IMAGE)
    assert capfd.readouterr() == ("", "")
    assert [part.training for part in module] == [False] + [True] * 5
    for name, value in module.state_dict().items():
        assert value.dtype == before[name].dtype
        assert torch.equal(value, before[name])
    expected = module.eval()(x).detach().numpy()
    np.testing.assert_allclose(evaluate(graph, x.numpy()), expected, atol=1e-5)
    assert "fails on a sample of shape (5,)" in refusal(module, (5,))
    assert "needs the shape" in refusal(module)
    assert "mixes the samples" in refusal(layers.Softmax(0), ROW)


def test_the_newer_exporter_takes_what_tracing_cannot(capfd):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    pytest.importorskip("onnxscript", reason="PyTorch's newer exporter is not installed")
    module, x = torch.nn.AdaptiveAvgPool2d(4), samples(IMAGE)
    found = evaluate(load(module, IMAGE), x)
    assert capfd.readouterr() == ("", "")
    np.testing.assert_allclose(found, module(torch.from_numpy(x)).numpy(), atol=1e-5)
