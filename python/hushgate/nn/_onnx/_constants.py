"""Computes the nodes that do not depend on the input's values, with ONNX's reference evaluator.

Only operators whose work is in proportion to their tensors are allowed, and the shapes of a node's
results are found and counted before it runs.
"""

import math

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from hushgate._array.clear import Array
from hushgate.nn._onnx._builder import Budget, require

FOLDABLE = frozenset(
    """
    Abs Add And ArgMax ArgMin Cast CastLike Ceil Clip Concat ConstantOfShape Cos CumSum
    DequantizeLinear Div Equal Exp Expand Flatten Floor Gather Gemm Greater GreaterOrEqual Identity
    Less LessOrEqual Log MatMul Max Mean Min Mod Mul Neg Not Or Pow QuantizeLinear Range
    Reciprocal ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
    Relu Reshape Round Sigmoid Sign Sin Slice Softmax Split Sqrt Squeeze Sub Sum Tanh Tile Transpose
    Trilu Unsqueeze Where Xor
    """.split()  # noqa: SIM905
)
#: An input of at most so many elements may set a result's shape.
_MAX_LIST = 1024
#: A multiplication in a matrix product takes far less time than writing an element does.
_PRODUCTS_PER_ELEMENT = 16


def compute(
    node: onnx.NodeProto, inputs: dict[str, Array], opset: int, budget: Budget
) -> list[Array]:
    """The results of a node in `FOLDABLE`."""
    # Importing it takes a while, and many models have no use for it.
    from onnx.reference import ReferenceEvaluator

    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(one.dtype), one.shape)
        for name, one in inputs.items()
    }
    lists = {n: numpy_helper.from_array(one) for n, one in inputs.items() if one.size <= _MAX_LIST}
    parts = [one.i for one in node.attribute if one.name == "num_outputs"]
    require(parts in ([], [len(node.output)]), "it does not have as many outputs as it says")
    schema = onnx.defs.get_schema(node.op_type, opset)
    found = shape_inference.infer_node_outputs(
        schema, node, types, lists, opset_imports=[helper.make_opsetid("", opset)]
    )
    for name in node.output:
        result = found[name].tensor_type
        is_known = result.HasField("shape") and all(
            d.HasField("dim_value") for d in result.shape.dim
        )
        require(is_known, "the shape of its result is not known before it runs")
        require(result.elem_type != onnx.TensorProto.STRING, "it makes text")
        shape = [length.dim_value for length in result.shape.dim]
        budget.spend(shape)
        budget.spend([_work(node, [inputs[one] for one in node.input if one], math.prod(shape))])
    # It has these two from opset 19 only, where they mean the same for the older types.
    opset = max(opset, 19) if node.op_type.endswith("uantizeLinear") else opset
    untyped = helper.make_empty_tensor_value_info
    graph = helper.make_graph([node], "", [*map(untyped, inputs)], [*map(untyped, node.output)])
    return [np.asarray(one) for one in ReferenceEvaluator(graph, {"": opset}).run(None, inputs)]


def _work(node: onnx.NodeProto, inputs: list[Array], size: int) -> int:
    """The elements that a node goes through, to make `size` of them."""
    match node.op_type:
        case "MatMul" | "Gemm":
            return size * int(max(inputs[0].shape[-2:])) // _PRODUCTS_PER_ELEMENT
        case "Sum" | "Mean" | "Max" | "Min":
            return size * (len(inputs) - 1)
        case "Range":
            # ONNX's own count can overflow.
            start, limit, step = (one.item() for one in inputs)
            return max(0, int((limit - start) / step))
        case "QuantizeLinear" | "DequantizeLinear":
            return inputs[1].size * sum(one.i for one in node.attribute if one.name == "block_size")
    return max(0, inputs[0].size - size)
