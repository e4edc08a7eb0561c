"""`hushgate serve`"""

import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import click

from hushgate._cli import flags, output
from hushgate._errors import InputError

_SERVER = (
    *("identity", "clients", "anyone", "trust_strangers", "pool", "pool_size", "counts", "metrics"),
    *(
        "max_queries",
        "max_connections",
        "max_client_connections",
        "max_input",
        "max_seconds",
        "max_idle",
    ),
)


def _each(flag: str, metavar: str, about: str) -> Callable[[flags.F], flags.F]:
    return click.option(flag, multiple=True, metavar=metavar, help=about)


@click.command("serve")
@click.argument("services", nargs=-1, required=True, metavar="NAME=FILE...")
@click.option("--listen", required=True, metavar="HOST:PORT", help="Port 0 takes any free port.")
@click.option("--identity", required=True, metavar="FILE", help="From `hushgate keygen`.")
@click.option(
    "--clients", metavar="FILE", help="Their fingerprints, one a line. SIGHUP rereads it."
)
@click.option("--anyone", is_flag=True, help="Admit strangers, under checked yao or malicious.")
@click.option(
    "--trust-strangers",
    is_flag=True,
    help="With --anyone, allow protocols in which one who cheats can learn the server's data.",
)
@click.option(
    "-i", "--input", "inputs", multiple=True, metavar="[NAME:]INPUT=VALUE", help="The server's own."
)
@click.option("--results", metavar="FILE", help="Append what programs return here, as JSON lines.")
@click.option("--pool", metavar="DIR", help="Keep work that is done ahead of time here.")
@click.option("--pool-size", metavar="SIZE", help="The most that it may hold (1GB).")
@click.option("--max-queries", metavar="N[/PERIOD]", help="For each client (100000/day).")
@click.option("--counts", metavar="FILE", help="Where they are counted (beside the identity).")
@click.option("--max-connections", type=int, metavar="N", help="In all (256).")
@click.option("--max-client-connections", type=int, metavar="N", help="For each client (64).")
@click.option("--max-input", metavar="SIZE", help="A client's, for each query (4MB).")
@click.option("--max-seconds", type=float, metavar="SECONDS", help="For each query (300).")
@click.option("--max-idle", type=float, metavar="SECONDS", help="Between two queries (600).")
@click.option("--metrics", metavar="HOST:PORT", help="Serve Prometheus's metrics over HTTP.")
@_each("--cycles", "[NAME:]N", "A netlist's clock cycles.")
@_each("--logits", "NAME", "Let this model's clients ask for its scores.")
@_each("--on", "[NAME:]COLUMN", "A set's key; this and the next flags are as for `psi`.")
@_each("--count", "NAME", "Show only how many of this set's keys match.")
@_each("--sum", "[NAME:]COLUMN", "Show only this column's total over the matches.")
@_each("--normalize", "[NAME:]STEPS", "Clients follow it.")
@_each("--trim-alleles", "NAME", "Clients follow it.")
@_each("--pad-to", "[NAME:]N", "Show N, not the number of keys.")
@_each("--header", "[NAME:]yes|no|LINE", "Else it is guessed.")
@_each("--delimiter", "[NAME:]MARK", "Such as `;`, tab, or none.")
@_each("--encoding", "[NAME:]ENCODING", "If not UTF-8.")
@flags.session_options
def command(services: Sequence[str], **given: Any) -> None:
    """Answer many clients, as party 0, until SIGTERM or Ctrl-C.

    A FILE is a program (.py), a netlist, a compiled model, or a set (.csv, .tsv, .vcf, .parquet);
    NAME=set:FILE and the like say which. The log goes to standard error, as JSON lines.
    """
    from hushgate._cli import daemon
    from hushgate._cli.services import read_services
    from hushgate.serve import Server

    if (given["clients"] is None) != given["anyone"]:
        raise click.UsageError("say who may ask: either --clients FILE, or --anyone")
    options, signals = flags.options_of(given), daemon.Signals()
    if given["protocol"] == "plain":
        output.warn("the protocol `plain` hides nothing: every party sees every input")
    with output.warnings_as_lines():
        offered = read_services(services, given)
    chosen = {name: given[name] for name in _SERVER if given[name] is not None}
    with ExitStack() as stack:
        if given["results"] is not None:
            chosen["on_result"] = _recorder(given["results"], stack)
        daemon.log_to_standard_error()
        with Server(offered, given["listen"], **chosen, **options) as server:
            signals.wait(reload=server.reload)


def _recorder(path: str, stack: ExitStack) -> Any:
    """Results are private, so they never go where a service manager keeps the log."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    stack.callback(os.close, descriptor)
    lock = threading.Lock()

    def record(service: str, client: str, result: Any) -> None:
        line = json.dumps({"service": service, "client": client, "result": output.to_json(result)})
        rest = memoryview(line.encode() + b"\n")
        with lock:
            start = os.fstat(descriptor).st_size
            try:
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            except OSError as error:
                with suppress(OSError):
                    os.ftruncate(descriptor, start)
                raise InputError(f"cannot write {path}: {error.strerror}") from None

    return record
