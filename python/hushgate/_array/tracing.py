"""Turns a function on secret arrays into a netlist."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, TypeAlias

import numpy as np

from hushgate import _core
from hushgate._array import dtypes, steps
from hushgate._array.clear import Shape
from hushgate._array.dtypes import DType
from hushgate._array.secret import SecretArray
from hushgate._array.storage import annotate
from hushgate._array.values import Value, as_value
from hushgate._errors import InputError

#: What each port holds.
Ports: TypeAlias = dict[str, tuple[DType, Shape]]

_CACHED_NETLISTS = 32


@dataclass(frozen=True)
class Signature:
    """The arrays that a netlist's ports stand for."""

    inputs: Ports
    outputs: Ports


@dataclass(frozen=True)
class Traced:
    """A netlist that was made from a function."""

    netlist: _core.Circuit
    signature: Signature


def trace(function: Callable[..., Any], inputs: Ports, goal: str = "ands") -> Traced:
    """Calls `function` with an array for each of `inputs`. It returns an array, a sequence of them
    or a dict, whose keys name the output ports. Its steps are built to suit `goal`."""
    engine, flat = _core.Session.trace(
        [(name, ty.core, math.prod(shape)) for name, (ty, shape) in inputs.items()], goal
    )
    result = function(
        *(steps.wrap(engine, one, *port) for one, port in zip(flat, inputs.values(), strict=True))
    )
    if not isinstance(result, Mapping):
        parts = result if isinstance(result, list | tuple) else [result]
        result = {f"out{number}": part for number, part in enumerate(parts)}
    if not result or any(part is None for part in result.values()):
        raise TypeError("a traced function returns an array, or a tuple or dict of them")
    arrays = {
        str(name): steps.secret(engine, as_value(part, weak=False)).copy()
        for name, part in result.items()
    }
    netlist = engine.finish([(name, array._storage.secret) for name, array in arrays.items()])
    outputs = {name: (array._type, array.shape) for name, array in arrays.items()}
    return Traced(netlist, Signature(inputs, outputs))


def trace_by_name(function: Callable[..., Any], types: Mapping[str, Any]) -> Traced:
    """`types` has a user's dtype, or `(dtype, shape)`, for each parameter that becomes a port."""
    parameters = inspect.signature(function).parameters
    by_place = [
        name
        for name, one in parameters.items()
        if one.kind is one.POSITIONAL_ONLY and name in types
    ]
    try:
        inspect.signature(function).bind(
            *by_place, **{name: None for name in types if name not in by_place}
        )
    except TypeError as error:
        raise InputError(f"from_function takes a type for each parameter: {error}") from None
    # The ports come in the function's order, so that a call by position means the same to both.
    names = [name for name in parameters if name in types] + [
        name for name in types if name not in parameters
    ]

    def port(given: Any) -> tuple[DType, Shape]:
        dtype, shape = given if isinstance(given, tuple) and len(given) == 2 else (given, ())
        return dtypes.parse(dtype), np.broadcast_shapes(shape)

    def call(*arrays: SecretArray) -> Any:
        return function(
            *arrays[: len(by_place)], **dict(list(zip(names, arrays, strict=True))[len(by_place) :])
        )

    return trace(call, {name: port(types[name]) for name in names})


def fused(function: Callable[..., Any]) -> Callable[..., SecretArray]:
    """Runs an elementwise `function` as one netlist. So no array between its steps is stored, and
    no gate runs that the result does not need.

    `function` gets secret scalars, and keywords, which must be hashable. It returns one scalar.
    A public scalar among the operands folds into the gates.
    """

    @lru_cache(_CACHED_NETLISTS)
    def traced(
        operands: tuple[tuple[DType, DType | int], ...], options: Any, goal: str
    ) -> tuple[Traced, DType]:
        result_type = []

        def on_live_bits(*ports: SecretArray) -> SecretArray:
            rest = iter(ports)
            scalars = [
                steps.apply("convert", ty, next(rest)) if isinstance(live, DType)
                else steps.apply("add", ty, live, steps.apply("and", ty, ports[0], 0))
                for ty, live in operands
            ]  # fmt: skip
            result: SecretArray = function(*scalars, **dict(options))
            result_type.append(result._type)
            return steps.apply("convert", dtypes.holding(*result._bounds), result)

        ports = {
            f"in{n}": (live, ()) for n, (_, live) in enumerate(operands) if isinstance(live, DType)
        }
        return trace(on_live_bits, dict(ports), goal), result_type[0]

    @wraps(function)
    def call(*operands: Value, **options: object) -> SecretArray:
        engine, shape = steps.engine_of(*operands), steps.common_shape(operands)
        flat = [steps.operand(engine, operand, shape) for operand in operands]
        key = tuple(
            (operand._type, _live(one)) for operand, one in zip(operands, flat, strict=True)
        )
        circuit, ty = traced(key, tuple(options.items()), engine.goal)
        wires = [one for one in flat if not isinstance(one, int)]
        (result,) = annotate(engine, shape).call(circuit.netlist, wires)
        live, _ = circuit.signature.outputs["out0"]
        port = steps.wrap(engine, result, dtypes.of_width("u", live.bits), shape)
        return steps.apply(
            "convert", ty, steps.apply("convert", live, port) if live.signed else port
        )

    return call


def _live(operand: Any) -> DType | int:
    if isinstance(operand, int):
        return operand
    return dtypes.holding(*(operand[0] if isinstance(operand, tuple) else operand).bounds)
