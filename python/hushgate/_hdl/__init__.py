"""From Verilog, SystemVerilog or VHDL to a netlist.

GHDL turns VHDL into Verilog, Yosys turns that into cells on words, and the core lowers those.
"""

import tempfile
from pathlib import Path

from hushgate import _core
from hushgate._errors import InputError
from hushgate._hdl import ghdl, yosys
from hushgate._hdl.request import Request
from hushgate._hdl.workshop import Workshop


def synthesize(request: Request) -> _core.Circuit:
    yosys.check_installed("reading HDL")
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder:
        workshop = Workshop(Path(folder))
        try:
            if request.is_vhdl:
                request = ghdl.to_verilog(workshop, request)
            return yosys.to_netlist(workshop, request).optimize(request.goal)
        except InputError as error:
            raise InputError(workshop.in_users_words(str(error))) from None
