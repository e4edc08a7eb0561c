"""A client's query, checked against the menu before anything is sent."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from hushgate import _task
from hushgate._circuit import Circuit
from hushgate._errors import InputError
from hushgate.serve import _services
from hushgate.serve._menu import CLIENT, Intake, Menu, key_bytes
from hushgate.serve._talk import RefusedError

_NEEDS = {
    "program": "the client's own copy of the program",
    "netlist": "the client's own copy of the circuit",
    "model": "samples",
    "set": "keys",
}


@dataclass(frozen=True, repr=False, eq=False)
class Question:
    """It is private, but for the name, the facts and the protocol."""

    name: str
    facts: dict[str, Any]
    protocol: str
    #: A `main` or its file, a `Circuit`, a batch, or `Keys`.
    subject: Any
    #: The arguments, the ports, or the options of a model or a set.
    inputs: dict[str, Any]

    @classmethod
    def of(cls, menu: Menu, name: str, subject: Any, inputs: Mapping[str, Any]) -> "Question":
        """From the arguments of `Client.query`."""
        facts = menu.facts(name)
        if subject is None:
            raise InputError(
                f"{name} is a {facts['kind']}, so a query needs {_NEEDS[facts['kind']]}"
            )
        subject, own, size = _READERS[facts["kind"]](facts, subject, **inputs)
        if facts["kind"] == "set":
            size *= key_bytes(facts, menu.checks_peer or menu.protocol == "malicious")
        if size > menu.max_input:
            raise InputError(
                f"the input has {size:,} bytes, over the server's limit of {menu.max_input:,}"
            )
        return cls(name, facts, menu.protocol, subject, own)

    def program(self) -> _task.Program:
        """The client's side, unless it is a model's."""
        match self.facts["kind"]:
            case "program":
                main = self.subject if callable(self.subject) else _services.load(self.subject)
                return _task.bind_inputs(main, self.inputs)
            case "netlist":
                return partial(_services.run_netlist, self.subject, self.facts, self.inputs)
        from hushgate.apps import psi

        figures: dict[str, Any] = dict.fromkeys(self.facts["figures"], True)
        return partial(psi, keys=self.subject, reveal_to=CLIENT, **figures, **self.inputs)


def batch_bytes(samples: int, input_shape: Any) -> int:
    """Against the server's limit, a sample's value counts as one byte."""
    return int(samples * math.prod(input_shape))


_Read = tuple[Any, dict[str, Any], int]


def _program(facts: dict[str, Any], main: Any, /, **inputs: Any) -> _Read:
    if isinstance(main, Circuit) or not (callable(main) or isinstance(main, str | os.PathLike)):
        raise InputError("this service is a program; give its `main`, or the file that has it")
    # The server says what kind a service is, and must not get a netlist or a table run as Python.
    if not callable(main) and not os.fspath(main).lower().endswith(".py"):
        raise InputError(f"this service is a program, but {os.fspath(main)} does not end in .py")
    return main if callable(main) else os.fspath(main), inputs, 0


def _netlist(facts: dict[str, Any], circuit: Any, /, **ports: Any) -> _Read:
    if not isinstance(circuit, Circuit | str | os.PathLike):
        raise InputError("this service is a netlist; give its `Circuit`, or its file")
    circuit = circuit if isinstance(circuit, Circuit) else Circuit.load(circuit)
    values = _services.port_values(circuit, ports)
    for name, width in circuit.inputs.items():
        if name in facts["ports"] and name in values:
            raise InputError(f"port {name} is the server's; leave it out")
        if width and name not in facts["ports"] and name not in values:
            raise InputError(f"no value is given for port {name}")
    return circuit, values, 0


def _model(facts: dict[str, Any], x: Any, /, **options: Any) -> _Read:
    from hushgate.nn._architecture import as_batch
    from hushgate.nn._model import check_output
    from hushgate.nn._samples import samples_in

    output = _only("output", options) or "label"
    check_output(output)
    if output == "logits" and not facts["logits"]:
        raise RefusedError("logits")
    intake = Intake.of(facts)
    if (files := samples_in(x)) is not None:
        x = files.batch(intake.input_shape, intake.preprocessing, None).x
    batch = as_batch(x, intake.input_shape)
    return batch, {"output": output}, batch_bytes(len(batch), intake.input_shape)


def _set(facts: dict[str, Any], keys: Any, /, **options: Any) -> _Read:
    from hushgate.apps._sets import OwnSet

    pad_to = _only("pad_to", options)
    own = OwnSet.of(keys, facts["normalize"], pad_to, "auto", None)
    return own.keys, {"pad_to": None if pad_to is None else int(pad_to)}, own.size


def _only(name: str, options: Mapping[str, Any]) -> Any:
    for other in options.keys() - {name}:
        raise InputError(f"a query of this kind has no input {other!r}; it takes only `{name}`")
    return options.get(name)


_READERS: dict[str, Any] = {"program": _program, "netlist": _netlist, "model": _model, "set": _set}
