"""The `hushgate` command: finds a subcommand, and turns failures into exit codes."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from importlib import import_module
from typing import NoReturn

import click

from hushgate import __version__
from hushgate._caller import user_traceback
from hushgate._errors import CheatingError, Error, InputError, PartyTraceback

_COMMANDS = (
    "auction",
    "authenticate",
    "bench",
    "circuit",
    "cluster",
    "cost",
    "embassy",
    "eval",
    "hw",
    "infer",
    "keygen",
    "knn",
    "locate",
    "match",
    "model",
    "portfolio",
    "psi",
    "query",
    "recommend",
    "ridge",
    "run",
    "serve",
    "synth",
    "tinygarble",
    "vote",
)
_INTERRUPTED = 130
_GRACE_SECONDS = 0.5


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"hushgate._cli.{cmd_name}").command if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hushgate")
def hushgate() -> None:
    """Compute on data that the parties do not show each other.

    \b
    Exit codes: 0 done, 1 the program raised, 2 bad call or input,
    3 peer absent, lost or mismatched, 4 cheating detected.
    """


def main() -> NoReturn:
    """Runs the command line, and exits."""
    # A value may have 65,536 bits.
    sys.set_int_max_str_digits(0)
    # Idle BLAS threads would spin beside the garbler.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At the default, searching the imports for garbage takes a tenth of the start.
    gc.set_threshold(20_000)
    _hasten_interrupts()
    try:
        sys.exit(hushgate.main(prog_name="hushgate", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        _fail(2, error.format_message())
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        cure = f"\nSee `{context.command_path} --help`." if context else ""
        _fail(2, f"error: {error.format_message()}{cure}")
    except (click.Abort, KeyboardInterrupt) as abort:
        if isinstance(abort.__cause__, EOFError):
            _fail(1, user_traceback(abort.__cause__))
        _fail(_INTERRUPTED, "interrupted")
    except Error as error:
        party = error.__cause__.party if isinstance(error.__cause__, PartyTraceback) else None
        code = 2 if isinstance(error, InputError) else 4 if isinstance(error, CheatingError) else 3
        _fail(code, f"error{'' if party is None else f' at party {party}'}: {error}")
    except Exception as error:
        cause = error.__cause__
        _fail(1, str(cause) if isinstance(cause, PartyTraceback) else user_traceback(error))


def _hasten_interrupts() -> None:
    """Python sees Ctrl-C only between calls, and one on a huge array may take seconds."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)

    def watch() -> None:
        with reader, writer:
            while True:
                is_interrupt = signal.SIGINT in reader.recv(64)
                if is_interrupt and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                    time.sleep(_GRACE_SECONDS)
                    os.write(2, b"interrupted\n")
                    os._exit(_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _fail(code: int, message: str) -> NoReturn:
    click.echo(message, err=True)
    if code == _INTERRUPTED:
        # A file may still be loading on another thread.
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)
