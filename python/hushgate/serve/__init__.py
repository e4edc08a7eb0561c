"""A long-running party 0 that answers many clients, and the clients that ask it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hushgate.serve._client import Client
    from hushgate.serve._embassy.owner import Embassy
    from hushgate.serve._server import Server
    from hushgate.serve._services import Model, Netlist, Program, Set

__all__ = ["Client", "Embassy", "Model", "Netlist", "Program", "Server", "Set"]

# A client should not wait for what only a server needs.
_HOMES = {"Client": "_client", "Embassy": "_embassy.owner", "Server": "_server"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'hushgate.serve' has no attribute {name!r}")
        return getattr(import_module(f"hushgate.serve.{_HOMES.get(name, '_services')}"), name)

    def __dir__() -> list[str]:
        return __all__
