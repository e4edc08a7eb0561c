"""Reads a model and its tensors as data: no code runs, and nothing outside its folder is read."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message
from onnx import TensorProto, helper, numpy_helper

from hushgate._array.clear import Array
from hushgate._errors import InputError
from hushgate.nn._model import MAGIC
from hushgate.nn._onnx._builder import Budget, Flaw, require

#: Protocol buffers hold no more.
MAX_FILE_BYTES = (1 << 31) - 1

_EXPORT = "export it with `torch.onnx.export`, or pass the module to `nn.compile`"
_OTHER_FORMATS = [
    (0, b"PK\x03\x04", f"an archive, as PyTorch saves, and loading one may run code; {_EXPORT}"),
    *(
        (0, bytes([0x80, n]), f"a pickle, and loading one may run code; {_EXPORT}")
        for n in range(2, 6)
    ),
    (0, b"\x89HDF", "an HDF5 file, as Keras saves; export the model as ONNX"),
    (4, b"TFL3", "a TensorFlow Lite model; convert it to ONNX"),
    (4, b"ORTM", "in ONNX Runtime's own format; give the ONNX file that it was made from"),
    (8, b'{"', f"a safetensors file, which holds weights but no model; {_EXPORT}"),
    (0, b"version https://git-lfs", "a Git LFS pointer; fetch the model with `git lfs pull`"),
    (0, b"\x1f\x8b", "compressed; unpack it first"),
    (0, MAGIC, "already compiled; give the ONNX file that it was made from"),
]


def read_model(path: Path) -> onnx.ModelProto:
    """The model in a file, whatever its name ends with. External weights are not yet read."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over ONNX's limit of 2 GiB; save its weights externally")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(data)
        if model.HasField("graph") and model.opset_import:
            return model
    except (DecodeError, UnicodeDecodeError):
        pass
    for offset, mark, what in _OTHER_FORMATS:
        if data.startswith(mark, offset):
            raise InputError(f"{path} is {what}")
    raise InputError(f"{path} is {'damaged, or not an ONNX model' if data else 'empty'}")


def locations(part: Message) -> Iterator[str]:
    """Of the external weights anywhere in a model, as they are written."""
    if isinstance(part, TensorProto):
        yield from (entry.value for entry in part.external_data if entry.key == "location")
        return
    for field, value in part.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from locations(child)


def read_tensor(
    tensor: TensorProto | onnx.SparseTensorProto, folder: Path | None, budget: Budget
) -> Array:
    """`folder` is the model's, if it came from a file."""
    budget.spend(tensor.dims)
    if isinstance(tensor, onnx.SparseTensorProto):
        values, indices = (
            read_tensor(one, folder, budget) for one in (tensor.values, tensor.indices)
        )
        dense = np.zeros(math.prod(tensor.dims), values.dtype)
        is_flat = indices.ndim == 1
        dense[indices if is_flat else np.ravel_multi_index(indices.T, tensor.dims)] = values
        return dense.reshape(tensor.dims)
    refused = (TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128)
    require(tensor.data_type not in refused, "it has a tensor that is not of real numbers")
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external(tensor, folder)
            tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=data)
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):
        raise Flaw("one of its tensors is damaged") from None


def _external(tensor: TensorProto, folder: Path | None) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries["location"]
    where = f"its weights are in {location!r:.200}"
    if folder is None:
        raise Flaw(f"{where}; give the model's path, so that they can be found")
    # Both kinds of separator count, so that a model is judged alike on every system.
    written = PureWindowsPath(location)
    require(not written.anchor and ".." not in written.parts, f"{where}, outside its folder")
    folder = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(folder.joinpath(*written.parts)))
    require(path.is_relative_to(folder), f"{where}, which is a link out of its folder")
    most = math.prod(tensor.dims) * helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    offset, length = int(entries.get("offset", 0)), int(entries.get("length", most))
    require(offset >= 0 and 0 <= length <= most, "one of its tensors is damaged")
    try:
        require(path.is_file(), f"{where}, and there is no such file beside the model")
        require(offset + length <= path.stat().st_size, f"{where}, which is cut short")
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except OSError as error:
        raise Flaw(f"{where}, which cannot be read: {error.strerror}") from None
