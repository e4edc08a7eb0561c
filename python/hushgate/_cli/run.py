"""`hushgate run`"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hushgate._cli import flags, output
from hushgate._cli.launch import launch
from hushgate._errors import InputError
from hushgate._programs import load_main, own_exit_codes
from hushgate._task import Program, bind_inputs

if TYPE_CHECKING:
    from hushgate._session import Session


@click.command("run")
@click.argument("program", metavar="PROGRAM.py")
@flags.computing
def command(program: str, **given: Any) -> None:
    """Run a program's `main(s, ...)`, with the inputs as its arguments."""
    launch(partial(_prepare, program), given)


def read_values(texts: Mapping[str, str]) -> dict[str, object]:
    """Reads each input's VALUE."""
    from hushgate._values.cells import MissingValue
    from hushgate._values.parsing import parse_value

    values = {}
    for name, text in texts.items():
        try:
            values[name] = parse_value(text)
        except MissingValue as error:
            raise InputError(
                f"input {name}: {error}.\nA program gets NaN there from a .npy file, or if it "
                "reads the table itself, as with np.genfromtxt."
            ) from None
        except InputError as error:
            raise InputError(f"input {name}: {error}") from None
    return values


def load(path: str, inputs: Mapping[str, object]) -> Program:
    """The program in a file, with these inputs."""
    return partial(_run, bind_inputs(load_main(path), inputs))


def _prepare(path: str, private: dict[str, str], public: dict[str, str]) -> Program:
    main = load_main(path)
    return partial(_run, bind_inputs(main, read_values(private | public)))


def _run(program: Program, session: "Session") -> Any:
    with own_exit_codes():
        return output.to_json(program(session))
    return None
