"""The table from NumPy's functions to ours."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

#: Keyed by a function, or by a ufunc and the name of its method.
TABLE: dict[object, Callable[..., Any]] = {}


def implements(*keys: object) -> Callable[[F], F]:
    """Registers a function for these of NumPy's. Its parameters are all that it supports."""

    def register(function: F) -> F:
        for key in keys:
            TABLE[(key, "__call__") if isinstance(key, np.ufunc) else key] = function
        return function

    return register


def call(key: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Calls our function for `key`, or raises a `TypeError` that names what is not supported."""
    function = TABLE.get(key)
    if function is None:
        raise TypeError(f"{name_of(key)} does not support secret arrays")
    try:
        return function(*args, **kwargs)
    except TypeError:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{name_of(key)} on a secret array: {error}") from None
        raise


def name_of(key: Any) -> str:
    """As a user would write it."""
    if isinstance(key, tuple):
        return f"np.{key[0].__name__}" + ("" if key[1] == "__call__" else f".{key[1]}")
    return f"{key.__module__.replace('numpy', 'np')}.{key.__name__}"


def refuse(function: str, **arguments: object) -> None:
    """Raises if one of `arguments`, which NumPy takes but we do not, was given."""
    for name, value in arguments.items():
        if value is not None:
            raise TypeError(f"np.{function} on a secret array does not support `{name}`")
