"""The cells of TinyGarble's structural netlists, for designs that use them undefined."""

from pathlib import Path

_GATES = {
    "AND": "A & B",
    "ANDN": "A & ~B",
    "NAND": "~(A & B)",
    "NANDN": "~A | B",
    "OR": "A | B",
    "ORN": "A | ~B",
    "NOR": "~(A | B)",
    "NORN": "~A & B",
    "XOR": "A ^ B",
    "XNOR": "~(A ^ B)",
}
_BODIES = {
    **{name: f"(input A, B, output Z); assign Z = {value};" for name, value in _GATES.items()},
    "IV": "(input A, output Z); assign Z = ~A;",
    "MUX": "(input IN0, IN1, SEL, output F); assign F = SEL ? IN1 : IN0;",
    "HADDER": "(input IN0, IN1, output SUM, COUT); assign SUM = IN0 ^ IN1, COUT = IN0 & IN1;",
    "FADDER": "(input IN0, IN1, CIN, output SUM, COUT);"
    "assign SUM = IN0 ^ IN1 ^ CIN, COUT = CIN ^ (IN0 ^ CIN) & (IN1 ^ CIN);",
}
# Q starts as I whatever is on CLK and RST, which Verilog cannot say. The core knows it by name.
_DFF = "(* blackbox *) module DFF (input D, I, CLK, RST, output Q); endmodule\n"


def write(folder: Path) -> None:
    """One file a cell, in which a front end looks only for modules that it lacks."""
    folder.mkdir()
    (folder / "DFF.v").write_text(_DFF)
    for name, body in _BODIES.items():
        (folder / f"{name}.v").write_text(f"module {name} {body} endmodule\n")
