"""Imports ONNX models and PyTorch modules as float graphs."""

import importlib.util
import os
import sys
from pathlib import Path, PureWindowsPath
from typing import Any

from hushgate._array.clear import Shape
from hushgate._errors import InputError
from hushgate.nn._graph import Graph


def load(source: Any, sample_shape: Shape | None = None, *, output: str | None = None) -> Graph:
    """The graph of an ONNX file, an `onnx.ModelProto` or a `torch.nn.Module`.

    `sample_shape` is that of one sample. A module needs it, and so does a model that leaves lengths
    open; one that fixes them all keeps its own. `output` names one of several outputs.
    """
    _require_onnx()
    import onnx

    from hushgate.nn._onnx import _files, _importer, _torch

    if isinstance(source, onnx.ModelProto):
        return _importer.import_model(source, None, sample_shape, output)
    # Whoever has a module has imported torch.
    if "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module):
        with _torch.exported(source, sample_shape) as path:
            return _importer.import_model(
                _files.read_model(path), path.parent, sample_shape, output
            )
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "a model is the path of an ONNX file, an `onnx.ModelProto` or a `torch.nn.Module`, "
            f"not {type(source).__name__}"
        )
    path = Path(source)
    model = _files.read_model(path)
    try:
        return _importer.import_model(model, path.parent, sample_shape, output)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def weight_files(source: str) -> list[str]:
    """The files that an ONNX file names for its external weights. None of them is opened."""
    _require_onnx()
    from hushgate.nn._onnx import _files

    written = {
        one
        for one in _files.locations(_files.read_model(Path(source)))
        if isinstance(one, str) and "\0" not in one
    }
    return [str(Path(source).parent.joinpath(*PureWindowsPath(one).parts)) for one in written]


def _require_onnx() -> None:
    if importlib.util.find_spec("onnx") is None:
        raise InputError("reading a model needs ONNX: `pip install 'hushgate[nn]'`")
