"""Exports a PyTorch module to ONNX."""

import copy
import importlib
import importlib.util
import inspect
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from hushgate._array.clear import Shape
from hushgate._errors import InputError


@contextmanager
def exported(module: Any, sample_shape: Shape | None) -> Iterator[Path]:
    """A temporary ONNX file of the module in evaluation mode. The module is left as it was."""
    if sample_shape is None:
        raise InputError("a PyTorch module needs the shape of a sample; give `input_shape`")
    torch = importlib.import_module("torch")
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder:
        path = Path(folder, "model.onnx")
        with _quiet(), torch.random.fork_rng(devices=[]):
            _export(torch, _copied(torch, module), tuple(sample_shape), path)
        yield path


def _copied(torch: Any, module: Any) -> Any:
    # `deepcopy` refuses computed tensors, such as those that pruning leaves on a layer.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    try:
        module = copy.deepcopy(module, computed)
    except Exception as error:
        raise InputError(f"the module cannot be copied: {_summary(error)}") from error
    while isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        module = module.module
    module = getattr(module, "_orig_mod", module)  # What `torch.compile` wrapped.
    module.cpu().float().eval()
    return module


def _export(torch: Any, module: Any, sample_shape: Shape, path: Path) -> None:
    # With two samples, the importer can see whether the module mixes them.
    for batch in (2, 1):
        example = torch.zeros(batch, *sample_shape)
        try:
            with torch.no_grad():
                module(example)
            break
        except Exception as error:
            if batch == 1:
                raise InputError(
                    f"the module fails on a sample of shape {sample_shape}: {_summary(error)}"
                ) from error
    failures = []
    for options in _exporters(torch):
        try:
            torch.onnx.export(module, (example,), str(path), **options)
            return
        except Exception as error:
            failures.append(error)
    raise InputError(f"PyTorch cannot export the module: {_summary(failures[0])}") from failures[0]


def _exporters(torch: Any) -> list[dict[str, Any]]:
    """The options for each exporter that is installed. The tracing one is far quicker."""
    tracing = {"opset_version": 17}
    if "dynamo" not in inspect.signature(torch.onnx.export).parameters:
        return [tracing]
    has_newer = importlib.util.find_spec("onnxscript") is not None
    return [{**tracing, "dynamo": False}] + [{"dynamo": True}] * has_newer


@contextmanager
def _quiet() -> Iterator[None]:
    with ExitStack() as stack:
        sink = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
        # When the tracing exporter fails, its C++ prints the graph, constants and all.
        for descriptor in (1, 2):
            with suppress(OSError):
                saved = os.dup(descriptor)
                stack.callback(os.close, saved)
                stack.callback(os.dup2, saved, descriptor)
                os.dup2(sink.fileno(), descriptor)
        stack.enter_context(redirect_stdout(sink))
        stack.enter_context(redirect_stderr(sink))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.CRITICAL)
        yield


def _summary(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
