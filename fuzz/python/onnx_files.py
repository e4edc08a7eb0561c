"""The ONNX importer. A graph that it accepts must run, and give the shape that it states."""

from pathlib import Path

import numpy as np
import onnx
from changes import NUMBERS
from google.protobuf.message import DecodeError, Message

import networks
from hushgate import InputError
from hushgate.nn import _floats, _onnx
from hushgate.nn._onnx._importer import OPERATORS

MOST_ELEMENTS = 20_000


def seeds():
    return (case.model().SerializeToString() for case in networks.CASES.values())


def check(data):
    Path("x.onnx").write_bytes(data)
    try:
        _onnx.weight_files("x.onnx")
        graph = _onnx.load("x.onnx")
    except InputError:
        return
    if sum(np.prod(node.shape, dtype=float) for node in graph.nodes) < MOST_ELEMENTS:
        result = _floats.evaluate(graph, np.ones((2, *graph.nodes[0].shape)))
        assert result.shape == (2, *graph.nodes[-1].shape)


def mutate(data, random):
    """One field gets another value, or one item of a list goes or is repeated."""
    try:
        model = onnx.ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        return None
    if not (fields := list(_fields(model))):
        return None
    words = [value for _, _, value in fields if isinstance(value, str)] + [*OPERATORS]
    message, name, value = random.choice(fields)

    def other(old):
        if isinstance(old, str):
            return random.choice(["", random.choice(words), random.choice(words[:20])])
        number = random.choice([*NUMBERS, *range(-4, 20)])
        if isinstance(old, bytes):
            at = random.randrange(len(old) // 8 + 1) * 8
            return old[:at] + number.to_bytes(8, "little", signed=True) + old[at + 8 :]
        return random.choice([number, np.inf, np.nan]) if isinstance(old, float) else number

    try:
        if isinstance(value, int | float | str | bytes):
            setattr(message, name, other(value))
        elif isinstance(value, Message):
            message.ClearField(name)
        elif (at := random.randrange(len(value))) >= 0 and random.random() < 0.25:
            del value[at]
        elif isinstance(value[at], Message) or random.random() < 0.25:
            value.append(value[at])
        else:
            value[at] = other(value[at])
    except (ValueError, TypeError):
        return None
    return model.SerializeToString()


def _fields(message):
    for field, value in message.ListFields():
        yield message, field.name, value
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _fields(child)
