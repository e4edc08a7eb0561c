"""What a server can offer, each on its own data."""

import hashlib
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hushgate import _programs, _task
from hushgate._array import netlists
from hushgate._circuit import Circuit
from hushgate._errors import InputError
from hushgate._meet import Path
from hushgate._session import Session
from hushgate.serve._menu import CLIENT, SERVER

if TYPE_CHECKING:
    from hushgate import nn


class Service(ABC):
    """Many threads answer from one at once."""

    @abstractmethod
    def _facts(self) -> dict[str, Any]:
        """For the menu."""


class Runnable(Service):
    """One whose query is a program."""

    _program: _task.Program
    #: Changes with what is garbled. `None` if nothing can be garbled ahead.
    _edition: str | None = None


class Program(Runnable):
    """`main(s, ...)`, or a file that has one, with the server's `inputs` as its arguments."""

    __module__ = "hushgate.serve"

    def __init__(self, main: "_programs.Main | Path", /, **inputs: Any) -> None:
        if not callable(main):
            main = load(os.fspath(main))
        self._program = _task.bind_inputs(main, inputs)
        # The values are private, and no part of an entry.
        shapes = {name: getattr(value, "shape", ()) for name, value in sorted(inputs.items())}
        self._edition = hashlib.sha256(_source_of(main) + repr(shapes).encode()).hexdigest()

    def _facts(self) -> dict[str, Any]:
        return {"kind": "program"}


class Netlist(Runnable):
    """A circuit, or its file. The server gives `ports`; the client gives the others, and alone gets
    the outputs of the last of `cycles`."""

    __module__ = "hushgate.serve"

    def __init__(
        self, circuit: "Circuit | Path", ports: Mapping[str, Any] | None = None, cycles: int = 1
    ) -> None:
        circuit = circuit if isinstance(circuit, Circuit) else Circuit.load(circuit)
        if type(cycles) is not int or cycles < 1:
            raise InputError("cycles is a whole number, from 1")
        values = port_values(circuit, ports or {})
        self._about = {"kind": "netlist", "ports": sorted(values), "cycles": cycles}
        self._program = partial(run_netlist, circuit, self._about, values)
        content = circuit._netlist.to_bytes() + repr(self._about).encode()
        self._edition = hashlib.sha256(content).hexdigest()

    def _facts(self) -> dict[str, Any]:
        return self._about


class Model(Service):
    """A compiled model, or its file. Clients get labels, and with `logits` may ask for those."""

    __module__ = "hushgate.serve"

    def __init__(self, model: "nn.Model | Path", *, logits: bool = False) -> None:
        from hushgate.nn._model import Model as Compiled

        self._model = model if isinstance(model, Compiled) else Compiled.load(model)
        self._logits = bool(logits)

    def _facts(self) -> dict[str, Any]:
        about = self._model._architecture
        return {
            "kind": "model",
            "logits": self._logits,
            "input_shape": list(about.input_shape),
            "preprocessing": asdict(about.preprocessing),
            "classes": about.classes,
            "may_be_regression": about.may_be_regression,
        }


class Set(Runnable):
    """The server's `keys`, as for `apps.psi`. The client alone learns which of its own are among
    them; or only their `count`, or the `sum` of the server's numbers over them."""

    __module__ = "hushgate.serve"

    def __init__(
        self,
        keys: Any,
        *,
        count: bool = False,
        sum: Any = None,
        normalize: str | Iterable[str] = (),
        pad_to: int | None = None,
    ) -> None:
        from hushgate.apps import _sums, psi
        from hushgate.apps._sets import OwnSet

        own = OwnSet.of(keys, normalize, pad_to, "auto", None).keys
        amounts = None if sum is None else _sums.Decimals.of(sum)
        if amounts is not None:
            amounts.by_key(own.groups, len(own.digests))
        if pad_to is not None:
            # Real keys in place of padding, or the time of many queries would show the real number.
            spare = pad_to - len(own.digests)
            digests = np.frombuffer(secrets.token_bytes(16 * spare), np.uint8).reshape(-1, 16)
            groups = np.arange(len(own.digests), pad_to, dtype=np.int32)
            own = replace(
                own,
                digests=np.concatenate([own.digests, digests]),
                groups=np.concatenate([own.groups, groups]),
            )
            if amounts is not None:
                amounts = replace(
                    amounts,
                    scaled=np.concatenate([amounts.scaled, np.zeros(spare, amounts.scaled.dtype)]),
                )
        self._about = {
            "kind": "set",
            "figures": ["count"] * bool(count) + ["sum"] * (sum is not None),
            "normalize": list(own.normalize),
            "trim_alleles": False,
            "build": ["", "", 0],
        }
        choices: dict[str, Any] = {
            "count": count,
            "sum": amounts,
            "reveal_to": CLIENT,
        }
        self._program = partial(psi, keys=own, **choices)

    def _facts(self) -> dict[str, Any]:
        return self._about


def load(path: str) -> _programs.Main:
    """Each file is a module of its own, as several are in use at once."""
    tag = hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()[:16]
    return _programs.load_main(path, f"{_programs.MODULE}{tag}")


def _source_of(main: _programs.Main) -> bytes:
    """Only to find stale entries early. One that is missed costs time, and nothing else."""
    code = getattr(main, "__code__", None)
    if code is None or not os.path.isfile(code.co_filename):
        return getattr(code, "co_code", b"")
    return _programs.read_source(code.co_filename) + str(code.co_firstlineno).encode()


def port_values(circuit: Circuit, given: Mapping[str, Any]) -> dict[str, Any]:
    """One party's numbers, checked against their ports."""
    widths, values = circuit.inputs, {}
    for name, value in given.items():
        if name not in widths:
            raise InputError(f"the circuit has no input port {name}; it has {', '.join(widths)}")
        values[name] = netlists.port_value(value, name, widths[name]).values
        if values[name].shape:
            raise InputError(f"port {name} takes one number")
    return values


def run_netlist(
    circuit: Circuit, facts: Mapping[str, Any], values: Mapping[str, Any], s: Session
) -> dict[str, int] | None:
    """Either side of a query on a netlist."""
    theirs = set(facts["ports"])
    ports = [
        s.input(
            values.get(name, 0), SERVER if name in theirs else CLIENT, netlists.port_type(width), ()
        )
        if width
        else 0
        for name, width in circuit.inputs.items()
    ]
    # A traced circuit's types are its owner's alone, so only the ports count.
    outputs = Circuit(circuit._netlist)(*ports, cycles=facts["cycles"])
    named = outputs if isinstance(outputs, dict) else dict.fromkeys(circuit.outputs, outputs)
    told = s.reveal(named, CLIENT)
    return None if told is None else {name: int(value) for name, value in told.items()}
