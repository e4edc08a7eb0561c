"""Seeds for the Rust target of this name: what Yosys writes for small designs."""

import json
from pathlib import Path
from unittest import mock

from hushgate import Circuit, _core

DESIGN = """module top(input clk, e, input signed [1:0] a, b, output logic [1:0] o);
logic [1:0] words [1:3]; {} endmodule"""
BODIES = [
    "assign o = e ? a + b : a - b * b;",
    "assign o = (a / b) ^ (a % b) | a ** b;",
    "assign o = {a < b, ^a && a == b} << a >>> b;",
    "assign o = {a[b +: 1], !b} & ~a;",
    "always_comb case (a) 0: o = b; 1: o = 3; default: o = -b; endcase",
    "always @(posedge clk, posedge e) if (e) o <= 1; else if (a) o <= b;",
    "always @(negedge clk) if (e) words[a] <= b; assign o = words[b];",
    "DFF held(.D(e), .CLK(clk), .RST(1'b0), .I(a[0]), .Q(o[0])); assign o[1] = 1;",
]


def seeds():
    with mock.patch.object(_core, "lower_cells", wraps=_core.lower_cells) as lower:
        for body in BODIES:
            Path("top.sv").write_text(DESIGN.format(body))
            Circuit.from_hdl("top.sv")
            cells = json.loads(lower.call_args.args[0], object_hook=_without_sources)
            yield json.dumps(cells, separators=(",", ":")).encode()


def _without_sources(fields):
    """These would be most of the bytes."""
    unread = ("src", "creator", "A_WIDTH", "B_WIDTH", "Y_WIDTH")
    return {name: value for name, value in fields.items() if name not in unread}
