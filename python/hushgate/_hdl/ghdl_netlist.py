"""Writes the netlist that `ghdl --synth --out=dump` prints as Verilog.

GHDL's own Verilog drops the signs of shifts and remainders, and in release 2 `when others`.
Its `src/synth/netlists-gates.ads` defines the gates, and the order of their pins.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hushgate._errors import InputError

# Gates that are one expression in their inputs. `S` marks those whose inputs have a sign.
_EXPRESSIONS = {
    **dict.fromkeys(["signal", "isignal", "output", "ioutput", "port", "enable", "nop"], "{0}"),
    **dict.fromkeys(["utrunc", "strunc", "uextend", "posedge"], "{0}"),
    **dict.fromkeys(["not", "negedge"], "~{0}"),
    **{"and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}"},
    **{"nand": "~({0} & {1})", "nor": "~({0} | {1})", "xnor": "~({0} ^ {1})"},
    **{"red_and": "&{0}", "red_or": "|{0}", "red_xor": "^{0}"},
    **{"add": "{0} + {1}", "addidx": "{0} + {1}", "sub": "{0} - {1}", "neg": "-{0}"},
    **{"umul": "{0} * {1}", "smul": "S{0} * S{1}", "udiv": "{0} / {1}", "sdiv": "S{0} / S{1}"},
    **{"umod": "{0} % {1}", "srem": "S{0} % S{1}", "abs": "S{0} < 0 ? -{0} : {0}"},
    "smod": "S{0} % S{1} + (S{0} % S{1} != 0 && (S{0} < 0) != (S{1} < 0) ? S{1} : 0)",
    **{"umin": "{0} < {1} ? {0} : {1}", "smin": "S{0} < S{1} ? {0} : {1}"},
    **{"umax": "{0} < {1} ? {1} : {0}", "smax": "S{0} < S{1} ? {1} : {0}"},
    **{"eq": "{0} == {1}", "ne": "{0} != {1}"},
    **{"ult": "{0} < {1}", "ule": "{0} <= {1}", "ugt": "{0} > {1}", "uge": "{0} >= {1}"},
    **{"slt": "S{0} < S{1}", "sle": "S{0} <= S{1}", "sgt": "S{0} > S{1}", "sge": "S{0} >= S{1}"},
    **{"lsl": "{0} << {1}", "lsr": "{0} >> {1}", "asr": "S{0} >>> {1}", "sextend": "S{0}"},
    "bmux": "{0} >> {1} * ($bits({0}) >> $bits({1}))",
    "mux2": "{0} ? {2} : {1}",
    "mux4": "{0}[1] ? ({0}[0] ? {4} : {3}) : {0}[0] ? {2} : {1}",
    **{"tri": "{1} ? {0} : 'z", "const_X": "'x", "const_Z": "'z", "const_0": "'0", "const_1": "'1"},
}
_IGNORED = {"assert", "assume", "cover", "assert_cover", "mem_rd", "mem_rd_sync", "mem_wr_sync"}
_NET = re.compile(r"\{n(\d+)w(\d+)\}")


@dataclass(frozen=True)
class _Net:
    name: str
    width: int

    def __str__(self) -> str:
        return self.name if self.width else "1'b0"


@dataclass
class _Gate:
    name: str
    kind: str
    place: str
    parameters: list[int] = field(default_factory=list)
    inputs: list[_Net] = field(default_factory=list)
    outputs: list[_Net] = field(default_factory=list)


@dataclass
class _Module:
    name: str
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    # The first stands for the ports: its outputs are the module's inputs.
    gates: list[_Gate] = field(default_factory=list)


def to_verilog(dump: str) -> str:
    """Modules with no body are left out, so that they are reported as missing."""
    try:
        modules = [module for module in _parse(dump) if module.gates]
        return "\n".join(line for module in modules for line in _module(module)) + "\n"
    except InputError:
        raise
    # The dump is GHDL's aid for debugging, so any release may change it.
    except (LookupError, ValueError, ArithmeticError, RecursionError, OSError) as error:
        raise InputError(
            "GHDL's netlist is not in the form that Hushgate knows; try another release of GHDL, "
            "or convert the design to Verilog"
        ) from error


def _parse(dump: str) -> list[_Module]:
    modules: list[_Module] = []
    place = ""
    for line in dump.splitlines():
        word, _, rest = line.strip().partition(" ")
        depth = (len(line) - len(line.lstrip())) // 2
        nets = [_Net(f"n${number}", int(width)) for number, width in _NET.findall(rest)]
        if (depth, word) == (1, "module"):
            modules.append(_Module(rest.partition(" ")[2]))
        elif (depth, word) == (2, "#"):
            place = rest
        elif depth == 2 and word in ("input", "output"):
            ports = modules[-1].inputs if word == "input" else modules[-1].outputs
            ports.append(re.sub(r"(\[[^\[]*\])?;$", "", rest))
        elif (depth, word) == (2, "instance"):
            name, kind = re.split(r"\{i\d+\}: ", rest)
            modules[-1].gates.append(_Gate(name, kind, place))
            place = ""
        elif (depth, word) == (3, "parameters"):
            values = re.findall(r"(?:^|[ =])(\d+)(?![\d=])", rest)
            modules[-1].gates[-1].parameters += map(int, values)
        elif (depth, word) == (3, "input"):
            modules[-1].gates[-1].inputs += nets or [_Net("", 0)]
        elif (depth, word) == (3, "outputs"):
            modules[-1].gates[-1].outputs += nets
    return modules


def _escaped(name: str) -> str:
    """A VHDL name may be a keyword of Verilog."""
    return "\\" + re.sub(r"[^!-~]", "_", name.replace("\\", "")) + " "


def _module(module: _Module) -> Iterator[str]:
    own, *gates = module.gates
    inputs = list(zip(map(_escaped, module.inputs), own.outputs, strict=True))
    outputs = list(zip(map(_escaped, module.outputs), own.inputs, strict=True))
    ports = [f"input [{max(net.width, 1) - 1}:0] {name}" for name, net in inputs]
    ports += [f"output [{max(net.width, 1) - 1}:0] {name}" for name, net in outputs]
    both_ways = {net for gate in gates if gate.kind.endswith("inout") for net in gate.outputs}
    for name, net in outputs:
        if net in both_ways:
            raise InputError(f"`{name[1:-1]}` is a tristate (inout) port; split it in two")
    yield from _place(own)
    yield f"module {_escaped(module.name)}({', '.join(ports)});"
    for net in (net for gate in module.gates for net in gate.outputs if net.width):
        yield f"logic [{net.width - 1}:0] {net};"
    yield from (f"assign {net} = {name};" for name, net in inputs if net.width)
    yield from (f"assign {name} = {net};" for name, net in outputs)
    taken = {name for name, _ in inputs + outputs}
    wiring = _Wiring(gates)
    for number, gate in enumerate(gates):
        yield from _place(gate)
        name = _escaped(gate.name)
        if not gate.kind.startswith("$"):
            pins = [str(net) for net in gate.inputs]
            pins += [net.name if net.width else "" for net in gate.outputs]
            yield f"{_escaped(gate.kind)}{name[:-1]}${number} ({', '.join(pins)});"
        elif gate.kind[1:] not in _IGNORED and gate.outputs[0].width:
            # Messages name the signal, if it has a name here.
            if gate.kind.endswith("signal") and name not in taken:
                taken.add(name)
                yield f"wire [{gate.outputs[0].width - 1}:0] {name}= {gate.outputs[0]};"
            yield from _statements(gate, wiring)
    yield "endmodule"


def _place(gate: _Gate) -> Iterator[str]:
    if found := re.fullmatch(r'([^"\\]+):([1-9]\d*):\d+', gate.place):
        yield f'`line {found[2]} "{found[1]}" 0'


class _Wiring:
    def __init__(self, gates: list[_Gate]) -> None:
        self._drivers = {net: gate for gate in gates for net in gate.outputs}
        self._ports = {gate.inputs[0]: gate for gate in gates if gate.kind.startswith("$mem_")}

    def ports(self, memory: _Gate) -> Iterator[_Gate]:
        """A memory's ports, in the order in which they act."""
        link = memory
        for _ in range(len(self._ports) + 1):
            if link.outputs[0] not in self._ports:
                return
            link = self._ports[link.outputs[0]]
            yield link
        raise ValueError("a memory's ports form a ring")

    def edge(self, net: _Net) -> str:
        gate = self._drivers.get(net)
        if gate is None or gate.kind not in ("$posedge", "$negedge"):
            raise InputError("a register has a second clock; use one clock and an enable")
        return f"{gate.kind[1:]} {gate.inputs[0]}"

    def rotation(self, gate: _Gate) -> _Gate | None:
        """The first of the two shifts, if GHDL made `gate` of them for a rotation.

        They are wrong once the distance exceeds the width. Those that a user wrote have other
        places in the source than the `or` that joins them.
        """
        shifts = [self._drivers[net] for net in gate.inputs if net in self._drivers]
        if gate.kind != "$or" or {shift.kind for shift in shifts} != {"$lsl", "$lsr"}:
            return None
        return shifts[0] if gate.place and all(x.place == gate.place for x in shifts) else None

    def constant(self, net: _Net) -> int:
        """An initial value. Bits that are neither 0 nor 1 become 0."""
        gate = self._drivers[net]
        if gate.kind in ("$signal", "$isignal"):
            return self.constant(gate.inputs[-1])
        if gate.kind == "$extract":
            return self.constant(gate.inputs[0]) >> gate.parameters[0] & ((1 << net.width) - 1)
        if gate.kind.startswith("$concat"):
            value = 0
            for part in gate.inputs:
                value = value << part.width | self.constant(part)
            return value
        if not gate.kind.startswith("$const"):
            raise InputError(f"{gate.place}: an initial value must be a constant")
        return _value(gate)


def _value(gate: _Gate) -> int:
    words = gate.parameters
    if gate.kind in ("$const_UL32", "$const_log"):
        words = [value & ~unknown for value, unknown in zip(words[::2], words[1::2], strict=True)]
    value = int.from_bytes(b"".join(word.to_bytes(4, "little") for word in words), "little")
    if gate.kind == "$const_1" or (gate.kind == "$const_SB32" and value >> 31):
        value -= 1 << 32 * len(words)
    return value & ((1 << gate.outputs[0].width) - 1)


def _is_resize(place: str) -> bool:
    """`numeric_std.resize` keeps the sign of what it cuts, but GHDL makes it a plain cut."""
    found = re.fullmatch(r"(.+):(\d+):(\d+)", place)
    if found is None:
        return False
    line = Path(found[1]).read_bytes().splitlines()[int(found[2]) - 1]
    return line.expandtabs(8)[int(found[3]) - 1 :].lower().startswith(b"resize")


def _statements(gate: _Gate, wiring: _Wiring) -> Iterator[str]:
    kind, pins, out = gate.kind[1:], gate.inputs, gate.outputs[0]
    if kind in ("isignal", "ioutput") and not pins[0].width:
        yield f"assign {out} = {pins[1]};"
    elif shift := wiring.rotation(gate):
        value, distance = shift.inputs
        yield f"always_comb begin {out} = {value};"
        for stage in range(distance.width):
            right = pow(2, stage, out.width) * (1 if shift.kind == "$lsr" else -1) % out.width
            yield f"if ({distance}[{stage}]) {out} = {{{out}, {out}}} >> {right};" if right else ""
        yield "end"
    elif kind == "strunc" and _is_resize(gate.place):
        low = f", {pins[0]}[{out.width - 2}:0]" if out.width > 1 else ""
        yield f"assign {out} = {{{pins[0]}[{pins[0].width - 1}]{low}}};"
    elif kind in _EXPRESSIONS:
        template = re.sub(r"S(\{\d\})", r"$signed(\1)", _EXPRESSIONS[kind])
        yield f"assign {out} = {template.format(*pins)};"
    elif kind.startswith("const"):
        yield f"assign {out} = {out.width}'h{_value(gate):x};"
    elif kind.startswith("concat"):
        yield f"assign {out} = {{{', '.join(str(pin) for pin in pins if pin.width)}}};"
    elif kind == "extract":
        yield f"assign {out} = {pins[0]}[{gate.parameters[0]} +: {out.width}];"
    elif kind == "memidx":
        yield f"assign {out} = {pins[0]} * {gate.parameters[0]};"
    elif kind == "dyn_extract":
        yield f"assign {out} = {pins[0]} >> {gate.parameters[0]} >> {pins[1]};"
    elif kind.startswith("dyn_insert"):
        old, new, index, enable = [*pins, "1'b1"][:4]
        offset = gate.parameters[0]
        mask = f"{{{pins[1].width}{{{enable}}}}} << {offset} << {index}"
        yield f"assign {out} = {old} ^ ({mask}) & ({old} ^ ({new} << {offset} << {index}));"
    elif kind == "pmux":
        # The first choice goes with the lowest bit, though GHDL's comment says the highest.
        select, default, *choices = pins
        cases = (f"{select}[{i}]: {out} = {x};" for i, x in enumerate(choices))
        yield f"always_comb unique case (1'b1) {' '.join(cases)}"
        yield f"default: {out} = {default}; endcase"
    elif kind in ("dff", "idff", "adff", "iadff"):
        if kind.startswith("i"):
            yield f"initial {out} = {out.width}'h{wiring.constant(pins[-1]):x};"
        edge, step = wiring.edge(pins[0]), f"{out} <= {pins[1]};"
        if kind.endswith("adff"):
            edge += f" or posedge {pins[2]}"
            step = f"if ({pins[2]}) {out} <= {pins[3]}; else {step}"
        yield f"always @({edge}) {step}"
    elif kind in ("memory", "memory_init"):
        yield from _memory(gate, wiring)
    else:
        what = {
            **dict.fromkeys(["mdff", "midff"], "a register has a second clock or edge"),
            "resolver": "a signal is a tristate",
            **dict.fromkeys(["latch", "dlatch"], "a signal is a latch"),
        }.get(kind, f"GHDL's gate {kind} has no circuit")
        raise InputError(f"{gate.place.rpartition(':')[0]}: {what}")


def _memory(memory: _Gate, wiring: _Wiring) -> Iterator[str]:
    ports = list(wiring.ports(memory))
    width = (ports[0].inputs[4] if ports[0].kind == "$mem_wr_sync" else ports[0].outputs[1]).width
    name, size = f"words_{memory.outputs[0]}", memory.outputs[0].width // width
    yield f"logic [{width - 1}:0] {name} [0:{size - 1}];"
    if memory.kind == "$memory_init":
        value, mask = wiring.constant(memory.inputs[1]), (1 << width) - 1
        words = (f"{name}[{i}] = {width}'h{value >> i * width & mask:x};" for i in range(size))
        yield f"initial begin {' '.join(words)} end"
    writes: list[_Gate] = []
    steps: dict[str, list[str]] = {}
    for port in ports:
        word = f"{name}[{port.inputs[1]}]"
        if port.kind == "$mem_rd":
            yield f"assign {port.outputs[1]} = {word};"
            continue
        if port.kind == "$mem_wr_sync":
            writes.append(port)
            step = f"{word} <= {port.inputs[4]};"
        else:
            # A clocked read sees the writes before it, as that of a variable does.
            for _, address, _, enable, data in (write.inputs for write in writes):
                word = f"{enable} && {address} == {port.inputs[1]} ? {data} : {word}"
            step = f"{port.outputs[1]} <= {word};"
        condition = f"if ({port.inputs[3]}) " if port.inputs[3].width else ""
        steps.setdefault(wiring.edge(port.inputs[2]), []).append(condition + step)
    yield from (f"always @({edge}) begin {' '.join(body)} end" for edge, body in steps.items())
