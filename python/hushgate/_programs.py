"""A user's program, from its file."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any, TypeAlias

from hushgate._errors import InputError

Main: TypeAlias = Callable[..., Any]

# Not `__main__`, so that a program's own `if __name__ == "__main__":` stays shut.
MODULE = "__hushgate_program__"


def read_source(path: str) -> bytes:
    """The bytes of a program's file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"cannot read the program {path}: {error.strerror}") from None


def load_main(path: str, module: str = MODULE) -> Main:
    """As for `python PROGRAM.py`, the modules beside it can be imported."""
    source, folder = read_source(path), os.path.dirname(os.path.abspath(path))
    if folder not in sys.path[:1]:
        sys.path.insert(0, folder)
    return main_in(source, os.path.abspath(path), module)


def main_in(source: bytes, path: str, module: str = MODULE) -> Main:
    """Runs `source` as that module, and returns its `main`."""
    namespace = sys.modules[module] = ModuleType(module)
    namespace.__file__ = path
    # From Python 3.15, a traceback through a module without a loader brings a warning.
    namespace.__spec__ = ModuleSpec(module, SourceFileLoader(module, path), origin=path)
    with own_exit_codes():
        exec(compile(source, path, "exec"), vars(namespace))
    main: Main | None = getattr(namespace, "main", None)
    if not callable(main):
        name = os.path.basename(path)
        raise InputError(f"{name} has no function `main`; write `def main(s, ...):`")
    return main


@contextmanager
def own_exit_codes() -> Iterator[None]:
    """The codes above 1 have our meanings, so a program that exits with one counts as raising."""
    try:
        yield
    except SystemExit as exit:
        if exit.code:
            raise RuntimeError(f"the program exited with {exit.code!r}") from None
