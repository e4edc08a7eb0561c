"""A quantised model, and its file.

The file is `MAGIC`, a 32-bit version, the 32-bit length of the architecture's JSON, that JSON, each
`weights` step's values in the smallest NumPy integer that holds them, and the SHA-256 of all that.
Numbers are little-endian.
"""

import hashlib
import os
import struct
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from hushgate._array.clear import Array, Shape
from hushgate._errors import InputError
from hushgate._files import replacing
from hushgate.nn._architecture import MAX_JSON_BYTES, Architecture
from hushgate.nn._samples import from_files
from hushgate.nn._secret_steps import type_of
from hushgate.nn._simulation import simulate

if TYPE_CHECKING:
    from hushgate.nn._compiler.recipe import Recipe
    from hushgate.nn._compiler.report import Report

MAGIC = b"hushgate-model\r\n"
_VERSION = 1
_HEAD = struct.Struct(f"<{len(MAGIC)}sII")


class Model:
    """A network in integers, from `compile` or `Model.load`. Its weights are private."""

    __module__ = "hushgate.nn"

    #: What `compile` chose and measured. It is not saved, so after `load` it is `None`.
    report: "Report | None" = None
    _recipe: "Recipe | None" = None

    def __init__(self, architecture: Architecture, weights: Mapping[int, Array]) -> None:
        self._architecture, self._weights = architecture, {}
        for place, step in enumerate(architecture.program.steps):
            if step.op == "weights":
                values, ty = weights[place].reshape(step.shape), type_of(step)
                if values.min() < ty.min or values.max() > ty.max:
                    raise InputError(f"the weights of step {place} do not fit {ty}")
                self._weights[place] = values.astype(ty.numpy.newbyteorder("<"), order="C")

    @property
    def input_shape(self) -> Shape:
        """Of one sample."""
        return self._architecture.input_shape

    @property
    def output_shape(self) -> Shape:
        """Of one sample's logits."""
        return self._architecture.program.steps[self._architecture.logits].shape

    def simulate(self, x: Any, output: str = "logits") -> Array:
        """Exactly what `infer` gives for the batch `x`, computed here in the clear."""
        about = self._architecture
        place = output_step(about, output)
        result = simulate(about.program, self._weights, about.encode(from_files(x, about)), place)
        return about.decode(result) if output == "logits" else result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, weights included. The file is replaced whole or not at all."""
        about, digest = self._architecture.to_bytes(), hashlib.sha256()
        with replacing(os.fspath(path)) as file:
            arrays = (values.tobytes() for values in self._weights.values())
            for parts in ([_HEAD.pack(MAGIC, _VERSION, len(about)), about], arrays):
                for part in parts:
                    digest.update(part)
                    file.write(part)
            file.write(digest.digest())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Reads what `save` wrote. The file is data: nothing in it runs."""
        try:
            with open(path, "rb") as file:
                return cls(*_read(file))
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def __repr__(self) -> str:
        count = sum(values.size for values in self._weights.values())
        return f"Model({self.input_shape} to {self.output_shape}, {count:,} weights)"


def output_step(architecture: Architecture, output: str) -> int:
    """The place of what a user calls `output`."""
    check_output(output)
    return architecture.logits if output == "logits" else architecture.label


def check_output(output: object) -> None:
    """Raises unless it names an output."""
    if output not in ("label", "logits"):
        raise InputError(f'the output is "label" or "logits", not {output!r:.40}')


def _read(file: BinaryIO) -> tuple[Architecture, dict[int, Array]]:
    digest = hashlib.sha256()

    def take(count: int) -> bytes:
        if len(data := file.read(count)) < count:
            raise InputError("the model is cut short")
        digest.update(data)
        return data

    head = file.read(_HEAD.size)
    if not head.startswith(MAGIC) or len(head) < _HEAD.size:
        raise InputError("this is no compiled model; `hushgate model compile` makes one from ONNX")
    digest.update(head)
    _, version, length = _HEAD.unpack(head)
    if version != _VERSION:
        raise InputError(f"the model has the format {version}; upgrade Hushgate to read it")
    if length > MAX_JSON_BYTES:
        raise InputError("the model is damaged")
    architecture, weights = Architecture.from_bytes(take(length)), {}
    for place, step in enumerate(architecture.program.steps):
        if step.op == "weights":
            stored = type_of(step).numpy.newbyteorder("<")
            weights[place] = np.frombuffer(take(step.size * stored.itemsize), stored)
    if file.read(digest.digest_size + 1) != digest.digest():
        raise InputError("the model is damaged: its checksum is wrong")
    return architecture, weights
