"""VHDL designs agree with GHDL's simulator."""

import pytest

import ghdl
import icarus
from hushgate import Circuit, InputError
from hushgate._hdl.ghdl_netlist import to_verilog

HEAD = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"


def entity(ports, body, declarations="", name="top"):
    return f"""{HEAD} entity {name} is port ({ports}); end;
        architecture rtl of {name} is {declarations} begin {body} end;
    """


def test_operators(source):
    results = {
        "chosen": 'a when n = "000" else b when n = "101" else abs a',
        "quotient": "a / odd",
        "rest": "a rem odd",
        "modulus": "a mod odd",
        "product": "resize(a * b, 6) - to_signed(to_integer(a) / 4, 6)",
        "least": "minimum(a, b) xor signed(maximum(unsigned(a), unsigned(b)))",
        "shifted": "shift_right(a, to_integer(n)) xor shift_left(b, to_integer(n))",
        "rotated": "signed(rotate_left(unsigned(a), to_integer(n)) "
        "nand rotate_right(unsigned(b), to_integer(n)))",
        "picked": "WIDE(to_integer(n) * 6 + 5 downto to_integer(n) * 6)",
        "flags": "(xor a) & (and b) & (or a) & (a ?< b) & (a ?>= b) & a(to_integer(n(1 downto 0)))",
    }
    design = entity(
        f"a, b: in signed(5 downto 0); n: in unsigned(2 downto 0); "
        f"{', '.join(results)}, cased, put: out signed(5 downto 0)",
        " ".join(f"{name} <= {value};" for name, value in results.items())
        + """odd <= to_01(b(5 downto 1)) & '1';
        with n select cased <= a when "001" | "100", b when "010", -a when others;
        process (all) begin put <= a; put(to_integer(n(1 downto 0)) + 1) <= b(0); end process;""",
        """signal odd: signed(5 downto 0) := "000001";
        constant WIDE: signed(47 downto 0) := x"f1e2d3c4b5a6";""",
    )
    types = dict.fromkeys(["a", "b", "cased", "put", *results], "signed") | {"n": "unsigned"}
    ghdl.check([source(design, "top.vhd")], "top", cycles=600, types=types)


def test_hierarchy_generics_state_and_memories(source):
    top = f"""{HEAD}
        entity top is
          generic (W: natural := 2; UP: boolean := false);
          port (clk, rst, we: in std_logic; d: in std_logic_vector(W - 1 downto 0);
            a, b: in unsigned(2 downto 0);
            count, now, late, fresh, reg: out unsigned(W - 1 downto 0);
            entry: out unsigned(7 downto 0); busy: out std_logic);
        end;
        architecture rtl of top is
          type words is array (0 to 7) of unsigned(W - 1 downto 0);
          type bytes is array (0 to 7) of unsigned(7 downto 0);
          type phases is (idle, working, done);
          constant ROM: bytes := (x"63", x"7c", x"77", x"7b", x"f2", x"6b", x"6f", x"c5");
          signal ram: words := (2 => to_unsigned(9, W), others => (others => '0'));
          signal bank: words;
          signal phase: phases;
        begin
          counter: entity work.counter generic map (W, UP) port map (clk, rst, we, count);
          process (clk)
            variable through: words := (others => (others => '1'));
          begin
            if rising_edge(clk) then
              if we = '1' then
                ram(to_integer(a)) <= unsigned(d);
                through(to_integer(a)) := unsigned(d);
              end if;
              late <= ram(to_integer(b));
              fresh <= through(to_integer(b));
              if rst = '1' then
                phase <= idle;
                bank <= (others => to_unsigned(3, W));
              else
                bank(to_integer(b)) <= unsigned(d);
                case phase is
                  when idle => if we = '1' then phase <= working; end if;
                  when working => phase <= done;
                  when done => phase <= idle;
                end case;
              end if;
            end if;
          end process;
          now <= ram(to_integer(a)); reg <= bank(to_integer(a)); entry <= ROM(to_integer(b));
          busy <= '1' when phase = working else '0';
        end;
    """
    counter = f"""{HEAD}
        entity counter is
          generic (W: natural; UP: boolean);
          port (clk, rst, enable: in std_logic; q: out unsigned(W - 1 downto 0));
        end;
        architecture rtl of counter is begin
          process (clk, rst) begin
            if rst = '1' then q <= to_unsigned(5, W);
            elsif rising_edge(clk) and enable = '1' then
              if UP then q <= q + 1; else q <= q - 1; end if;
            end if;
          end process;
        end;
    """
    files = [source(top, "top.vhd"), source(counter, "counter.vhdl")]
    types = dict.fromkeys(["a", "b", "count", "now", "late", "fresh", "reg", "entry"], "unsigned")
    options = {"parameters": {"W": 5, "UP": True}, "ports": {"rst": icarus.reset()}}
    ghdl.check(files, "top", clock="clk", types=types, known=0.99, **options)


def test_an_adder_and_a_table_cost_what_they_do_in_verilog(source):
    cases = " ".join(f'x"{n**3 % 251:02x}" when x"{n:02x}",' for n in range(255))
    design = entity(
        "a, b: in unsigned(31 downto 0); y: out unsigned(31 downto 0); z: out unsigned(7 downto 0)",
        f'y <= a + b; with a(7 downto 0) select z <= {cases} x"2a" when others;',
    )
    types = dict.fromkeys("abyz", "unsigned")
    assert ghdl.check([source(design, "a, *.vhd")], "top", types=types).and_gates <= 31 + 62


def test_older_code(source):
    design = """
        library ieee; use ieee.std_logic_1164.all; use ieee.std_logic_unsigned.all;
        entity old is port (force: in std_logic_vector(0 to 3); y: out std_logic_vector(0 to 3));
        end;
        architecture rtl of old is begin y <= force + 1; end;
    """
    assert Circuit.from_hdl(source(design, "old.vhd"))(force=7) == 8


def test_files_may_name_their_own_library(source):
    package = source("package sizes is constant STEP: natural := 3; end;", "sizes.vhd")
    design = entity("a: in unsigned(3 downto 0); y: out unsigned(3 downto 0)", "y <= a + STEP;")
    top = source(f"library chip; use chip.sizes.all;\n{design}", "top.vhd")
    assert Circuit.from_hdl([top, package])(4) == 7


BITS = "a, b, c: in std_logic; y: out std_logic"
REFUSALS = {
    "syntax": (entity(BITS, "y <= a and;"), r"^\S*top\.vhd:3: "),
    "latch": (entity(BITS, "process (all) begin if a then y <= b; end if; end process;"), "latch"),
    "loop": (entity(BITS, "s <= a xor s; y <= s;", "signal s: std_logic;"), "combinational loop"),
    "tristate": (entity(BITS, "y <= a when b = '1' else 'Z';"), "tristate"),
    "inout": (entity("a: in std_logic; y: inout std_logic", "y <= a;"), "`y` is a tristate"),
    "clock": (
        entity(
            BITS, "s <= c when rising_edge(a); y <= s when rising_edge(b);", "signal s: std_logic;"
        ),
        "second clock",
    ),
    "missing": (
        entity(
            BITS, "u: gone port map (a, b, c, y);", f"component gone port ({BITS}); end component;"
        ),
        "`gone` is missing",
    ),
    "ambiguous": (entity(BITS, "y <= a;") + entity(BITS, "y <= b;", name="other"), "top, other"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(source, case):
    text, message = REFUSALS[case]
    with pytest.raises(InputError, match=message):
        Circuit.from_hdl(source(text, "top.vhd"))


def test_an_unknown_generic_is_refused(source):
    with pytest.raises(InputError, match=r"(?i)width"):
        Circuit.from_hdl(source(entity(BITS, "y <= a;"), "top.vhd"), parameters={"WIDTH": 1})


MODULE = "  module {m1} top\n    instance top{i1}: top\n"
RING = """    instance m{i2}: $memory
      outputs {n1w8}
    instance p{i3}: $mem_rd
      input {n1w8}
      outputs {n1w8} {n2w4}
"""


@pytest.mark.parametrize(
    "dump",
    [
        "    input a;",
        f"{MODULE}    input a;",
        f"{MODULE}    instance with no number",
        f"{MODULE}    instance sum{{i2}}: $add\n      outputs {{n1w4}}",
        MODULE + RING,
    ],
    ids=["no module", "no net", "no number", "no operands", "ring of ports"],
)
def test_a_netlist_in_another_form_blames_the_release_of_ghdl(dump):
    with pytest.raises(InputError, match="another release of GHDL"):
        to_verilog(dump)
