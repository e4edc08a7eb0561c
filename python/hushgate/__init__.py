"""Compute on data that the parties do not show each other.

The names in `__all__` are the public ones. Every submodule that is not among them is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hushgate._core import VERSION as __version__
from hushgate._errors import CheatingError, Error, InputError, MismatchError, PeerError

if TYPE_CHECKING:
    from hushgate import apps, cluster, hw, library, nn, serve
    from hushgate._array.arithmetic import isqrt
    from hushgate._array.layers import clustered_matmul, conv2d, sign_matmul
    from hushgate._array.order import top_k
    from hushgate._array.secret import SecretArray
    from hushgate._array.shuffling import shuffle
    from hushgate._circuit import Circuit
    from hushgate._local import run_local
    from hushgate._meet import Listener, connect, listen
    from hushgate._running import RunningCircuit
    from hushgate._session import Session
    from hushgate._stats import Stats

__all__ = [
    "CheatingError",
    "Circuit",
    "Error",
    "InputError",
    "Listener",
    "MismatchError",
    "PeerError",
    "RunningCircuit",
    "SecretArray",
    "Session",
    "Stats",
    "__version__",
    "apps",
    "cluster",
    "clustered_matmul",
    "connect",
    "conv2d",
    "hw",
    "isqrt",
    "library",
    "listen",
    "nn",
    "run_local",
    "serve",
    "shuffle",
    "sign_matmul",
    "top_k",
]

# Loaded on first use, so that a command that needs no NumPy does not wait for it.
_HOMES = {
    "Circuit": "_circuit",
    "Listener": "_meet",
    "RunningCircuit": "_running",
    "SecretArray": "_array.secret",
    "Session": "_session",
    "Stats": "_stats",
    "clustered_matmul": "_array.layers",
    "connect": "_meet",
    "conv2d": "_array.layers",
    "isqrt": "_array.arithmetic",
    "listen": "_meet",
    "run_local": "_local",
    "shuffle": "_array.shuffling",
    "sign_matmul": "_array.layers",
    "top_k": "_array.order",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("apps", "cluster", "hw", "library", "nn", "serve"):
            return import_module(f"hushgate.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'hushgate' has no attribute {name!r}")
        return getattr(import_module(f"hushgate.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
