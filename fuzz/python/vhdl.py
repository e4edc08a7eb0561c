"""The netlist that GHDL prints."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from hushgate import InputError
from hushgate._hdl.ghdl_netlist import to_verilog

DESIGN = """library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity top is port (clk, e: in std_logic; a, b: in signed(3 downto 0); o: out signed(3 downto 0));
end;
architecture rtl of top is
  type words is array (0 to 15) of signed(3 downto 0);
  signal ram: words := (others => "0110");
  signal r: signed(3 downto 0) := "0001";
begin {} end;
"""
BODIES = [
    "o <= resize(a * b, 4) when e else abs a mod b;",
    "o <= signed(rotate_left(unsigned(a), to_integer(unsigned(b))));",
    'with a select o <= b when "0001", "1X00" when "0010", -b when others;',
    "process (all) begin o <= a; o(to_integer(b(1 downto 0))) <= a(to_integer(b)); end process;",
    'r <= "0000" when e else r + a when rising_edge(clk); o <= r;',
    "process (clk) begin if rising_edge(clk) then if e then ram(to_integer(unsigned(a))) <= b; "
    "end if; o <= ram(to_integer(unsigned(b))); end if; end process;",
]


def seeds():
    for body in BODIES:
        Path("top.vhd").write_text(DESIGN.format(body))
        yield subprocess.check_output(
            ["ghdl", "--synth", "--std=08", "--out=dump", "top.vhd", "-e", "top"]
        )


def check(data):
    # The reader opens the sources that a netlist names, so those stay in the scratch folder.
    dump = data.decode(errors="replace").replace("/", "")
    Path("top.vhd").write_text(DESIGN.format(BODIES[0]))
    # A long number is a true width, and the Verilog then has that many digits.
    if not re.search(r"w\d{5}", dump):
        with suppress(InputError):
            to_verilog(dump)
