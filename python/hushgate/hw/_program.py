"""A netlist as a programmable core takes it. `docs/drivers.md` specifies the format."""

from typing import Any

from hushgate import _core
from hushgate._circuit import Circuit

_WORD_BYTES = 16


def compile_netlist(circuit: Circuit, lanes: int, units: int, labels: int) -> dict[str, Any]:
    """The content of a program's file, in JSON's types."""
    parts, homes, outputs, spills = _core.compile_for_core(circuit._netlist, lanes, units, labels)
    return {
        "format": "hushgate-program",
        "version": 1,
        "units": units,
        "labels": labels,
        "lanes": lanes,
        "homes": homes,
        "outputs": outputs,
        "spills": spills,
        "parts": [
            {"instructions": _words(code), "loads": loads, "stores": stores, "ands": ands}
            for code, loads, stores, ands in parts
        ],
    }


def _words(code: bytes) -> list[str]:
    """As numbers, with the highest digit first."""
    return [code[at : at + _WORD_BYTES][::-1].hex() for at in range(0, len(code), _WORD_BYTES)]
