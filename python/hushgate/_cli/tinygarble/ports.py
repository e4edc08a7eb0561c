"""What both versions do with a netlist: check its ports, agree on it, and feed it."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from hushgate._array import dtypes
from hushgate._array.netlists import port_type
from hushgate._array.storage import annotate
from hushgate._circuit import Circuit
from hushgate._cli.tinygarble.meeting import ALICE, BOB
from hushgate._cli.tinygarble.values import Number
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session

#: The first letter of each party's ports.
LETTERS = {ALICE: "g", BOB: "e"}
#: A run goes in pieces that have about this many bits, since each takes a label of 16 bytes.
PIECE_BITS = 1 << 18

_DIGEST_BYTES = 32
_CURES = {
    "p": "TinyGarble2 has no public ports, so leave out --v2",
    "s": "it takes what an earlier netlist passes on, in a chain with --v2 -f",
}


def load(path: str, letters: str) -> Circuit:
    """A netlist whose inputs have TinyGarble's names, with one of these first letters."""
    circuit = Circuit.load(path)
    rename = "`hushgate circuit convert --format scd` gives ports TinyGarble's names"
    for name in circuit.inputs:
        letter, _, kind = name.partition("_")
        is_known = kind in ("init", "input")
        if not is_known or letter not in list(letters):
            cure = _CURES.get(letter, rename) if is_known else rename
            raise InputError(f"{path} has the input {name}; {cure}")
    if not circuit.outputs.get("o") or circuit.outputs.keys() - {"o", "terminate"}:
        raise InputError(f"{path} must have the output o, and no other but terminate; {rename}")
    for name, width in (circuit.inputs | circuit.outputs).items():
        if width > dtypes.MAX_BITS:
            raise InputError(f"port {name} of {path} is over the limit of {dtypes.MAX_BITS:,} bits")
    return circuit


def fitted(circuit: Circuit, port: str, value: int, count: int, what: str) -> dict[str, Number]:
    """`count` slices of `value`, under the name of their port."""
    return {port: Number.fitted(value, count * circuit.inputs.get(port, 0), what)}


def feed(
    s: Session,
    circuit: Circuit,
    values: Mapping[str, Number],
    kind: str,
    first: int,
    shape: tuple[int, ...],
) -> dict[str, Any]:
    """Slices for the public and the parties' ports of one kind, `init` or `input`."""
    arrays = {}
    for owner, letter in [(None, "p"), *LETTERS.items()]:
        name = f"{letter}_{kind}"
        if width := circuit.inputs.get(name):
            own = values[name].slices(width, first, shape) if name in values else None
            ty = port_type(width)
            arrays[name] = s.constant(own, ty) if owner is None else s.input(own, owner, ty, shape)
    return arrays


def agree(
    s: Session,
    role: int,
    options: Mapping[str, object],
    circuits: Sequence[Circuit],
    public: Mapping[str, Number],
) -> None:
    """Returns only if the peer has the same. It comes before any input, and names what differs."""
    if s.parties != len(LETTERS):
        raise InputError(f"TinyGarble's flags are for two parties, not {s.parties}; use `eval`")
    if s.party != role:
        raise InputError("the garbler (--alice, -k 1) must be the first party in the parties file")
    own = [_digest(repr(value).encode()) for value in options.values()]
    for message in [s._engine.announce(party, b"".join(own), True) or b"" for party in LETTERS]:
        for index, name in enumerate(options):
            if message[index * _DIGEST_BYTES :][:_DIGEST_BYTES] != own[index]:
                raise MismatchError(f"the parties differ in {name}; give both sides the same")
    for circuit in circuits:
        annotate(s._engine).agree_on(circuit._netlist)
    for name, value in public.items():
        # Constants get the private equality test, in case one is a secret under the wrong flag.
        s.constant(int.from_bytes(_digest(value.data), "little"), f"uint{8 * _DIGEST_BYTES}")
        try:
            s._engine.agree_on(circuits[0]._netlist)
        except MismatchError:
            raise MismatchError(f"the parties differ in {name}; give both sides the same") from None


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
