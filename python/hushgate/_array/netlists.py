"""Applies a netlist to arrays."""

import math
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import clear, dtypes, steps
from hushgate._array.clear import Shape
from hushgate._array.dtypes import DType
from hushgate._array.secret import SecretArray
from hushgate._array.shapes import filled
from hushgate._array.storage import annotate
from hushgate._array.tracing import Signature
from hushgate._array.values import Public, Value
from hushgate._errors import InputError


def port_type(width: int) -> DType:
    """A port with no wire holds 0."""
    return dtypes.of_width("u", max(width, 1))


def port_value(value: Any, name: str, width: int) -> Public:
    """A plain value for a port. One that does not fit is refused, never cut short."""
    what, ty = f"the value for port {name}", port_type(width)
    values = clear.fit(clear.to_array(value, what), ty, what)
    if not width and values.any():
        raise InputError(f"port {name} has no wire, and holds only 0")
    return Public(values, ty)


def argument(value: Any, name: str, width: int) -> Value:
    """A secret or a plain value for a port."""
    if isinstance(value, SecretArray):
        ty = value._type
    else:
        ty = clear.natural_type(clear.to_array(value, f"the value for port {name}"))
    if not ty.is_integer:
        raise InputError(f"port {name} holds an unsigned integer; `view` gives any number's bits")
    return value if isinstance(value, SecretArray) else port_value(value, name, width)


def call(netlist: _core.Circuit, arguments: list[Any], *, folds: bool = True) -> list[Any]:
    """One array for each output port, from one for each input port.

    If it `folds`, the gates that public bits decide are left out.
    """
    values = [argument(value, *port) for value, port in zip(arguments, netlist.inputs, strict=True)]
    shape, types = steps.common_shape(values), [port_type(width) for _, width in netlist.outputs]
    plain = [value for value in values if isinstance(value, Public)]
    if len(plain) == len(values):
        inputs = [clear.to_bytes(np.broadcast_to(v.values, shape), v._type) for v in plain]
        outputs = netlist.evaluate(inputs)
        return [clear.from_bytes(data, ty, shape) for data, ty in zip(outputs, types, strict=True)]
    engine = steps.engine_of(*values)
    flat = [steps.operand(engine, value, shape) for value in values]
    secrets = annotate(engine, shape).call(netlist, flat, folds)
    return [steps.wrap(engine, one, ty, shape) for one, ty in zip(secrets, types, strict=True)]


def call_typed(netlist: _core.Circuit, signature: Signature, arguments: list[Any]) -> list[Any]:
    """Like `call`, on the arrays that the ports stand for. Leading dimensions broadcast."""
    ports = zip(arguments, signature.inputs.items(), strict=True)
    outputs = call(netlist, [_packed(value, name, *port) for value, (name, port) in ports])
    return [
        _unpacked(one, *port) for one, port in zip(outputs, signature.outputs.values(), strict=True)
    ]


def _packed(value: Any, name: str, ty: DType, shape: Shape) -> Any:
    what, size = f"the value for port {name}", math.prod(shape)
    if not isinstance(value, SecretArray):
        value = clear.fit(clear.to_array(value, what), ty, what)
    elif not dtypes.can_cast(value._type, ty, "safe"):
        raise InputError(f"port {name} takes {ty}, not {value._type}; convert with astype")
    batch = value.shape[: max(value.ndim - len(shape), 0)]
    if value.shape != (*batch, *shape):
        raise InputError(f"port {name} takes arrays of shape {shape}, not {value.shape}")
    if not size:
        return np.zeros(batch, int)
    if isinstance(value, SecretArray):
        return steps.regroup(steps.convert(value, ty), ty.bits, port_type(size * ty.bits), batch)
    fields = value.reshape(-1, size).astype(object) & (1 << ty.bits) - 1
    return (fields << ty.bits * np.arange(size).astype(object)).sum(1).reshape(batch)


def _unpacked(number: Any, ty: DType, shape: Shape) -> Any:
    size, whole = math.prod(shape), (*np.shape(number), *shape)
    if isinstance(number, SecretArray):
        return (
            steps.regroup(number, size * ty.bits, ty, whole)
            if size
            else filled(number, 0, ty, shape=whole)
        )
    fields = np.array(number).astype(object).reshape(-1, 1) >> ty.bits * np.arange(size).astype(
        object
    )
    return clear.decode(ty.wrap(fields).astype(ty.raw.numpy), ty).reshape(whole)[()]
