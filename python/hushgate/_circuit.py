"""Netlists, as functions on secret arrays or on plain values."""

import numbers
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from hushgate import _core
from hushgate._errors import InputError

if TYPE_CHECKING:
    from hushgate._array.tracing import Signature
    from hushgate._hdl.request import Paths
    from hushgate._meet import Path
    from hushgate._running import RunningCircuit


class Circuit:
    """A Boolean circuit with named ports. A port holds an unsigned integer, lowest bit first."""

    __module__ = "hushgate"

    def __init__(self, netlist: _core.Circuit, signature: "Signature | None" = None) -> None:
        self._netlist, self._signature = netlist, signature
        self._inputs = dict(netlist.inputs)

    @classmethod
    def load(cls, path: "Path") -> "Circuit":
        """Reads a netlist. The format, and any `.gz` or `.xz` compression, is told by content."""
        return cls(_core.Circuit.load(os.fspath(path)))

    @classmethod
    def from_function(cls, function: Callable[..., Any], /, **types: Any) -> "Circuit":
        """Traces `function` on secret arrays. A type is a dtype, or `(dtype, shape)`.

        It returns an array, a tuple of them, or a dict whose keys name the output ports. A port
        holds the bits of a whole array, with the first element lowest. This object is called with
        arrays of those types; a saved file keeps only the ports' names and widths.
        """
        from hushgate._array import tracing

        traced = tracing.trace_by_name(function, types)
        return cls(traced.netlist, traced.signature)

    @classmethod
    def from_hdl(
        cls,
        files: "Paths",
        top: str | None = None,
        parameters: Mapping[str, int | str] | None = None,
        *,
        includes: "Paths" = (),
        defines: Mapping[str, int | str] | None = None,
        goal: str = "ands",
    ) -> "Circuit":
        """Synthesises Verilog, SystemVerilog or VHDL for few AND gates, or with `goal="depth"`
        for few layers of them. The clock is not a port. It needs the `hdl` extra."""
        from hushgate._hdl import request, synthesize

        return cls(synthesize(request.checked(files, top, parameters, includes, defines, goal)))

    def optimize(self, goal: str = "ands") -> "Circuit":
        """An equivalent circuit with no more AND gates, or for `"depth"`, few layers of them."""
        return Circuit(self._netlist.optimize(goal), self._signature)

    def save(self, path: "Path", format: str | None = None) -> None:
        """Writes `hushgate` (the default), `bristol`, `bristol-old`, `scd` or `verilog`, compressed
        if `path` ends in `.gz` or `.xz`. A failure leaves an existing file as it was."""
        self._netlist.save(os.fspath(path), "hushgate" if format is None else format)

    @property
    def inputs(self) -> dict[str, int]:
        """Each input port's width, in declared order."""
        return dict(self._inputs)

    @property
    def outputs(self) -> dict[str, int]:
        """Each output port's width, in declared order."""
        return dict(self._netlist.outputs)

    @property
    def flip_flops(self) -> int:
        """The bits of state."""
        return self._netlist.flip_flops

    @property
    def and_gates(self) -> int:
        """The number of AND gates, which is the most that a cycle costs."""
        return self._netlist.and_gates

    @property
    def xor_gates(self) -> int:
        """The number of XOR gates, which are free."""
        return self._netlist.xor_gates

    @property
    def depth(self) -> int:
        """The most AND gates on a path to an output."""
        return self._netlist.depth

    def __call__(self, /, *args: Any, cycles: int = 1, **ports: Any) -> Any:
        """Applies the circuit element by element, in secret if any argument is a secret array.

        The arguments are held for `cycles` clock cycles, and the outputs are those of the last.
        One output comes back alone, several as a dict.
        """
        from hushgate._array import netlists

        if not isinstance(cycles, numbers.Integral) or cycles < 1:
            raise InputError("cycles is a whole number, from 1")
        arguments = self._bind(args, ports)
        if self.flip_flops:
            held = dict(zip(self._inputs, arguments, strict=True))
            outputs = list(self.start()._run(cycles, held, {}, goes_on=False).values())
        elif self._signature is None:
            outputs = netlists.call(self._netlist, arguments)
        else:
            outputs = netlists.call_typed(self._netlist, self._signature, arguments)
        if len(outputs) == 1:
            return outputs[0]
        return dict(zip(self.outputs, outputs, strict=True))

    def start(self, /, **init: Any) -> "RunningCircuit":
        """The circuit before its first clock cycle. These ports keep their values throughout."""
        from hushgate._running import RunningCircuit

        return RunningCircuit(self._netlist, init)

    def __repr__(self) -> str:
        return f"Circuit(inputs={self.inputs}, outputs={self.outputs}, and_gates={self.and_gates})"

    def __reduce__(self) -> tuple[object, ...]:
        return _from_bytes, (self._netlist.to_bytes(), self._signature)

    def _bind(self, args: tuple[Any, ...], ports: dict[str, Any]) -> list[Any]:
        """One value for each input port. A port with no wire needs none."""
        widths = self._inputs
        if len(args) > len(widths):
            raise InputError(f"the circuit has {len(widths)} inputs, not {len(args)}")
        given = dict(zip(widths, args, strict=False))
        for name in ports:
            if name in given:
                raise InputError(f"port {name} is given twice")
            if name not in widths:
                raise InputError(f"there is no port {name}; there are {', '.join(widths)}")
        given |= ports
        if missing := [name for name, width in widths.items() if width and name not in given]:
            raise InputError(f"no value is given for port {', '.join(missing)}")
        return [given.get(name, 0) for name in widths]


def _from_bytes(content: bytes, signature: "Signature | None") -> Circuit:
    return Circuit(_core.Circuit.from_bytes(content), signature)
