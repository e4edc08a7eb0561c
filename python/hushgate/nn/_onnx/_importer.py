"""Walks a model's nodes: computes those that are constant, and converts the rest."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
from onnx import helper

from hushgate._array.clear import Shape
from hushgate._errors import InputError
from hushgate.nn._graph import Graph, Node

# The converters enter themselves in `OPERATORS`.
from hushgate.nn._onnx import (  # noqa: F401
    _constants,
    _elementwise,
    _layers,
    _moving,
    _outline,
    _reductions,
    _resizing,
)
from hushgate.nn._onnx._builder import Budget, Builder, Flaw, Mixing, Tensor, Value, require
from hushgate.nn._onnx._files import read_tensor
from hushgate.nn._onnx._folding import fold
from hushgate.nn._onnx._layout import settle
from hushgate.nn._onnx._operators import OPERATORS, Call

#: A later opset is accepted if it leaves the model's operators as they were in the last of these.
OPSETS = range(7, 30)
#: The length at which an open batch is tried, to see whether the model mixes its samples.
_TRIAL_BATCH = 7
#: Their results depend on no value of their inputs.
_STATIC = ("Constant", "Shape", "Size")
_QUANTISED = ("QuantizeLinear", "QLinear", "Integer")


class _MixedSamples(InputError):
    pass


def import_model(
    model: onnx.ModelProto, folder: Path | None, sample: Shape | None, output: str | None
) -> Graph:
    """`folder` is where external weights may lie."""
    importer = _Importer(_outline.inlined(model), folder, output)
    batch, sample = _outline.input_shape(importer.entry, None if sample is None else tuple(sample))
    if batch is not None:
        return _tidied(importer.run(batch, sample))
    try:
        several = importer.run(_TRIAL_BATCH, sample)
    except _MixedSamples:
        raise
    except InputError:
        # Many models that declare an open batch have a 1 written into a `Reshape`.
        return _tidied(importer.run(1, sample))
    # Others work for any batch but 1, as they squeeze out every axis of that length.
    with suppress(InputError):
        single = importer.run(1, sample)
        if single[-1].shape == several[-1].shape:
            return _tidied(single)
    return _tidied(several)


def _tidied(nodes: list[Node]) -> Graph:
    return Graph(settle(fold(settle(nodes))))


class _Importer:
    def __init__(self, model: onnx.ModelProto, folder: Path | None, output: str | None) -> None:
        self._opsets = {_domain(one.domain): one.version for one in model.opset_import}
        opset, newest = self._opsets.get("", OPSETS[0]), onnx.defs.onnx_opset_version()
        if opset < OPSETS[0]:
            raise InputError(f"the model has opset {opset}; export it with {OPSETS[0]} or later")
        if opset > newest:
            raise InputError(
                f"the model has opset {opset}, and the installed ONNX knows only {newest}; "
                "try `pip install --upgrade onnx`"
            )
        self._folder = folder
        self._output = _outline.chosen_output(model.graph, output)
        self._nodes = _outline.needed(model.graph, [self._output])
        self.entry = _outline.only_input(model.graph, self._nodes, self._output)
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in _outline.nested(self._nodes):
            for name in node.input:
                self._readers[name].append(node)
        #: Initialisers. Each becomes an array when it is first read.
        self._stored: dict[str, Any] = {}
        self._stored_budget = Budget()
        self._store(model.graph)
        unsupported: dict[str, list[str]] = defaultdict(list)
        self._survey(self._nodes, {self.entry.name}, unsupported)
        if unsupported:
            parts = (f"{what} at {_outline.listed(where)}" for what, where in unsupported.items())
            hint = "; give the float model, as Hushgate does its own quantising"
            raise InputError(
                f"the model has unsupported operators: {'; '.join(parts)}"
                + hint * any(mark in what for what in unsupported for mark in _QUANTISED)
            )

    def run(self, batch: int, sample: Shape) -> list[Node]:
        """The nodes for one sample, found with a batch of that length; 0 means no such axis."""
        try:
            self._builder = Builder(max(batch, 1), sample, self.entry.name)
            x = self._builder.input if batch else self._builder.reshape(self._builder.input, sample)
        except Flaw as flaw:
            raise InputError(f"the model's input: {flaw}") from None
        self._values: dict[str, Value] = {self.entry.name: x}
        self._budget = Budget()
        self._walk(self._nodes)
        result = self._values.get(self._output)
        if not isinstance(result, Tensor):
            raise InputError("the model's output does not depend on its input's values")
        return self._builder.finish(result, has_batch=batch > 0 or sample[:1] == (1,))

    def _store(self, graph: onnx.GraphProto) -> None:
        self._stored.update({one.name: one for one in graph.initializer})
        self._stored.update({one.values.name: one for one in graph.sparse_initializer})

    def _survey(
        self, nodes: Sequence[onnx.NodeProto], varying: set[str], found: dict[str, list[str]]
    ) -> None:
        """Adds to `found` the names of unsupported nodes, by what they are."""
        for node in nodes:
            op, schema = _op(node), self._schema(node)
            places = [index for index, name in enumerate(node.input) if name in varying]
            what = ascii(op[:80])[1:-1]
            if op == "If" and not places:
                for branch in _outline.branches(node):
                    self._survey(branch.node, varying, found)
                    if any(one.name in varying for one in branch.output):
                        varying.update(node.output)
                continue
            if op == "CastLike":
                places = places[: 0 in places]
            if op not in (*_STATIC, *(OPERATORS if places else _constants.FOLDABLE)):
                found[what + " of constants" * (op in OPERATORS)].append(_name(node))
            elif schema is None or schema.since_version not in range(OPSETS.stop):
                found[f"{what} of opset {self._opsets.get(_domain(node.domain))}"].append(
                    _name(node)
                )
            elif op not in _STATIC:
                for index in [one for one in places if one not in OPERATORS[op].varying][:1]:
                    role = schema.inputs[min(index, len(schema.inputs) - 1)].name
                    found[f"{what} whose `{role}` depends on the input"].append(_name(node))
            if places and op not in _STATIC:
                varying.update(filter(None, node.output))

    def _schema(self, node: onnx.NodeProto) -> onnx.defs.OpSchema | None:
        domain = _domain(node.domain)
        return _schema(node.op_type, self._opsets.get(domain, 0), domain)

    def _walk(self, nodes: Sequence[onnx.NodeProto]) -> None:
        for node in nodes:
            try:
                with np.errstate(all="ignore"):
                    results = self._results(node)
                others = [name for name in node.output[len(results) :] if name]
                if any(self._readers[name] or name == self._output for name in others):
                    raise Flaw("only its first output is supported")
                self._values.update(zip(node.output, results, strict=False))
            except InputError:
                raise
            # NumPy and ONNX raise all sorts for a malformed node, and may quote its weights.
            except Exception as error:
                flaw = (
                    error if isinstance(error, Flaw) else "its inputs or attributes do not suit it"
                )
                kind = _MixedSamples if isinstance(error, Mixing) else InputError
                raise kind(f"node {_outline.listed([_name(node)])} ({_op(node)}): {flaw}") from None

    def _value(self, name: str) -> Value:
        if name in self._values:
            return self._values[name]
        if name not in self._stored:
            raise Flaw(f"it reads {_outline.listed([name])}, which nothing gives")
        if not isinstance(self._stored[name], np.ndarray):
            self._stored[name] = read_tensor(self._stored[name], self._folder, self._stored_budget)
        value: Value = self._stored[name]
        return value

    def _results(self, node: onnx.NodeProto) -> Sequence[Value]:
        op, schema = _op(node), self._schema(node)
        assert schema is not None
        call = Call(
            op,
            schema.since_version,
            [self._value(name) if name else None for name in node.input],
            _attributes(node, schema),
            sum(map(bool, node.output)),
            self._readers[node.output[0]],
        )
        require(schema.min_input <= len(node.input) <= schema.max_input, "it has the wrong inputs")
        if op == "Constant":
            ((name, value),) = call.attributes.items()
            if name in ("value", "sparse_value"):
                return [read_tensor(value, self._folder, self._budget)]
            return [np.array(value, np.int64 if "int" in name else np.float32)]
        first = call.values[0]
        if op == "Shape":
            ends = map(call.attributes.get, ("start", "end"))
            return [np.array(first.shape[slice(*ends)], np.int64)]
        if op == "Size":
            return [np.array(math.prod(first.shape), np.int64)]
        if op == "If":
            branch = call.attributes["then_branch" if call.constant(0).item() else "else_branch"]
            self._store(branch)
            self._walk(branch.node)
            return [self._value(one.name) for one in branch.output]
        if op == "CastLike" and isinstance(call.values[1], Tensor):
            is_whole = isinstance(first, np.ndarray) and first.dtype.kind in "iub"
            return [np.asarray(first, np.float32) if is_whole else first]
        if op == "Identity":
            return [first]
        if any(isinstance(one, Tensor) for one in call.inputs):
            self._builder.name = _name(node)
            results = OPERATORS[op].convert(self._builder, call)
            return [results] if isinstance(results, Tensor) else results
        for one in node.attribute:
            require(not one.t.external_data, "one of its attributes is in another file")
        pairs = zip(node.input, call.inputs, strict=True)
        inputs = {name: one for name, one in pairs if isinstance(one, np.ndarray)}
        return _constants.compute(node, inputs, self._opsets[""], self._budget)


@cache
def _schema(op: str, opset: int, domain: str) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def _attributes(node: onnx.NodeProto, schema: onnx.defs.OpSchema) -> dict[str, Any]:
    known = schema.attributes
    for one in node.attribute:
        is_known = one.name in known and one.type == cast(Any, known[one.name].type).value
        require(is_known, f"its attribute {_outline.listed([one.name])} is not as its opset has it")
    defaults = [one.default_value for one in known.values() if one.default_value.type]
    values = {one.name: helper.get_attribute_value(one) for one in (*defaults, *node.attribute)}
    numbers = [one for one in values.values() if isinstance(one, float)]
    require(not any(map(math.isnan, numbers)), "one of its attributes is not a number")
    return {name: one.decode() if isinstance(one, bytes) else one for name, one in values.items()}


def _domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def _op(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else str(node.op_type)


def _name(node: onnx.NodeProto) -> str:
    """Not every exporter names its nodes."""
    return str(node.name or next(iter(node.output), ""))
