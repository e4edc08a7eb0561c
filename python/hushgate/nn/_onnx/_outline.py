"""What is known of a model before any weight is read: its ends, and the nodes between them."""

import graphlib
import math
from collections.abc import Iterator, Sequence

import onnx
from onnx import TensorProto, inliner

from hushgate._array.clear import Shape
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate.nn._onnx._files import MAX_FILE_BYTES

MAX_NODES = 100_000

_LABELS = (TensorProto.INT32, TensorProto.INT64, TensorProto.STRING, TensorProto.BOOL)


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with the bodies of its functions in place of their calls."""
    functions = {(one.domain, one.name, one.overload): one for one in model.functions}
    counts: dict[tuple[str, str, str], tuple[int, int]] = {}

    def count(nodes: Sequence[onnx.NodeProto]) -> tuple[int, int]:
        """Bounds on the nodes and bytes that they become."""
        total = size = 0
        for node in nested(nodes):
            key = (node.domain, node.op_type, node.overload)
            if key in functions and key not in counts:
                body, defaults = functions[key].node, functions[key].attribute_proto
                inner, length = count(body)
                counts[key] = inner, length + inner * sum(one.ByteSize() for one in defaults)
            inner, length = counts.get(key, (0, 0))
            # Each node of a body may take a copy of the call's attributes.
            total, size = total + 1 + inner, size + length + (1 + inner) * node.ByteSize()
        return total, size

    try:
        total, size = count(model.graph.node)
    except RecursionError:
        raise InputError("the model's functions call themselves, or nest too deeply") from None
    if total > MAX_NODES:
        raise InputError(f"the model is over the limit of {MAX_NODES:,} nodes")
    if not counts:
        return model
    if size > MAX_FILE_BYTES:
        raise InputError("the model's functions expand to more than 2 GiB")
    try:
        return inliner.inline_local_functions(model)
    except (RuntimeError, ValueError, onnx.checker.ValidationError):
        raise InputError("the model's functions are malformed") from None


def branches(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [one.g for one in node.attribute if one.HasField("g")]


def nested(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and all in their branches."""
    for node in nodes:
        yield node
        for branch in branches(node):
            yield from nested(branch.node)


def reads(node: onnx.NodeProto) -> list[str]:
    """The names that a node or its branches read."""
    names = list(node.input)
    for branch in branches(node):
        names += [name for inner in branch.node for name in reads(inner)]
        names += [one.name for one in branch.output]
    return [name for name in names if name]


def needed(graph: onnx.GraphProto, names: Sequence[str]) -> list[onnx.NodeProto]:
    """The nodes that lead to the tensors `names`, each after those that it reads."""
    nodes = list(graph.node)
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    sources: dict[int, list[int]] = {}
    waiting = [makers[name] for name in names if name in makers]
    while waiting:
        if (index := waiting.pop()) not in sources:
            sources[index] = [makers[name] for name in reads(nodes[index]) if name in makers]
            waiting += sources[index]
    if all(source < index for index, some in sources.items() for source in some):
        return [nodes[index] for index in sorted(sources)]
    try:
        return [nodes[index] for index in graphlib.TopologicalSorter(sources).static_order()]
    except graphlib.CycleError:
        raise InputError("the model's nodes form a cycle") from None


def chosen_output(graph: onnx.GraphProto, wanted: str | None) -> str:
    """The output with the model's final scores, from which labels follow."""
    names: list[str] = [one.name for one in graph.output]
    if not names:
        raise InputError("the model has no output")
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"the model has no output {wanted!r}, only {listed(names)}")
        return wanted
    names = [
        one.name for one in graph.output if one.type.tensor_type.elem_type not in _LABELS
    ] or names
    features = {name for node in needed(graph, names) for name in reads(node)}
    names = [name for name in names if name not in features] or names
    if len(names) > 1:
        warn(
            f"of the model's outputs {listed(names)}, only the first is computed; "
            "--output-name, or `output_name`, picks another"
        )
    return names[0]


def only_input(
    graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto], output: str
) -> onnx.ValueInfoProto:
    """Old exporters list the weights as inputs too."""
    names = {output, *(name for node in nodes for name in reads(node))}
    names -= {one.name for one in graph.initializer}
    names -= {one.values.name for one in graph.sparse_initializer}
    inputs: list[onnx.ValueInfoProto] = [one for one in graph.input if one.name in names]
    if not inputs:
        raise InputError("the model's output depends on no input")
    if len(inputs) > 1:
        raise InputError(
            f"the model has {len(inputs)} inputs, {listed([one.name for one in inputs])}, and must "
            "have one; export it with its weights, and with any other inputs joined into one tensor"
        )
    kind = inputs[0].type
    if not kind.HasField("tensor_type") or kind.tensor_type.elem_type == TensorProto.STRING:
        raise InputError("the model's input is not a tensor of numbers")
    return inputs[0]


def input_shape(entry: onnx.ValueInfoProto, sample: Shape | None) -> tuple[int | None, Shape]:
    """The batch's length, which is None if open and 0 if absent, and a sample's shape."""
    kind = entry.type.tensor_type
    if not kind.HasField("shape"):
        if sample is None:
            raise InputError("the model does not give its input's shape, so it needs a sample")
        return None, sample
    lengths = [max(length.dim_value, 0) for length in kind.shape.dim]
    if all(lengths) and (len(lengths) < 2 or tuple(lengths) == sample):
        return 0, tuple(lengths)
    batch, declared = lengths[0] or None, lengths[1:]
    if all(declared):
        return batch, tuple(declared)
    shown = f"({', '.join(str(n or '?') for n in declared)}{',' * (len(declared) == 1)})"
    if sample is None:
        raise InputError(
            f"the model takes samples of shape {shown}, so it needs a sample or `input_shape`"
        )
    # A grey image may come without its axis of channels, and a row of a table is flat.
    forms = [sample, (1, *sample), (*sample, 1)]
    if declared.count(0) == 1 and len(sample) == 1:
        forms.append(tuple(n or sample[0] // math.prod(filter(None, declared)) for n in declared))
    fitting = [
        form
        for form in forms
        if len(form) == len(declared)
        and math.prod(form) == math.prod(sample)
        and all(n in (0, length) for n, length in zip(declared, form, strict=True))
    ]
    if not fitting:
        raise InputError(f"the model takes samples of shape {shown}, not {sample}")
    return batch, fitting[0]


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names from a file, safe to print on one line."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:80]) for name in names[:most]) + rest
