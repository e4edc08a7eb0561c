"""The flags that choose a party's cluster, and the line that reports on its work."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from hushgate import _options
from hushgate._cli import flags, output
from hushgate._cli.psi import _own

if TYPE_CHECKING:
    from hushgate.cluster import Cluster

_POSITIVE = click.IntRange(min=1)
_PASSED_ON = ("threads", "memory", "wait", "timeout", "link")
_FLAGS = [
    click.option(
        "--scheduler",
        multiple=True,
        metavar="[PARTY:]ADDRESS",
        help="This party's Dask scheduler. By default a local cluster starts.",
    ),
    click.option("--workers", type=_POSITIVE, metavar="N", help="Of a local cluster; one a core."),
    click.option(
        "--worker-listen",
        metavar="[HOST][:PORT-PORT]",
        help="Where party 0's workers wait for party 1's. By default at their Dask addresses, or "
        "in a local cluster at the host of --listen.",
    ),
    click.option("--worker-advertise", metavar="HOST", help="The host for party 1's to call."),
    click.option("--attempts", type=_POSITIVE, default=4, metavar="N", help="For a shard (4)."),
]


def choosing(command: flags.F) -> flags.F:
    """Adds the flags that `start` reads."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def shard_size(about: str) -> Callable[[flags.F], flags.F]:
    """Adds --shard-size, which both parties give alike."""
    return click.option("--shard-size", type=_POSITIVE, metavar="N", help=about)


def borrowed(command: click.Command, but: Sequence[str]) -> list[click.Parameter]:
    """The parameters of the command that does the same job on one machine."""
    return [parameter for parameter in command.params if parameter.name not in but]


def check(given: Mapping[str, Any]) -> None:
    """Refuses, before any file is read, what no cluster can do."""
    from hushgate.cluster._cluster import refuse_malicious, require_extra
    from hushgate.cluster._ports import Ports

    require_extra()
    refuse_malicious(given["protocol"])
    Ports.parse(given["worker_listen"], given["worker_advertise"])
    if given["device"]:
        raise click.UsageError("a cluster's workers use no --device")
    if given["count"] not in (None, 2):
        raise click.UsageError("a job on clusters takes two parties")
    schedulers = [_schedulers(given, party) for party in range(2)]
    if max(map(len, schedulers)) > 1:
        raise click.UsageError("a party has one --scheduler")
    if given["workers"] is not None and all(schedulers):
        raise click.UsageError("--workers sizes a local cluster; leave it out, or --scheduler")


def start(given: Mapping[str, Any], party: int) -> "Cluster":
    """The cluster of this party, whose number matters only with --local."""
    from hushgate.cluster import Cluster

    scheduler = next(iter(_schedulers(given, party)), None)
    workers, listen, advertise = None, given["worker_listen"], given["worker_advertise"]
    if scheduler is None:
        cores = _options.check({}).threads
        workers = given["workers"] or max(cores // (2 if given["local"] else 1), 1)
    # The peer has been told how to reach this machine, and a local cluster's workers are on it.
    if scheduler is None and given["listen"] and (listen or ":").startswith(":"):
        listen = (_host(given["listen"]) or "0.0.0.0") + (listen or "")
        advertise = advertise or (given["advertise"] and _host(given["advertise"]))
    return Cluster(
        scheduler,
        workers=workers,
        listen=listen,
        advertise=advertise,
        attempts=given["attempts"],
        **{name: given[name] for name in _PASSED_ON},
    )


@contextmanager
def reporting(cluster: "Cluster", given: Mapping[str, Any], party: int) -> Iterator[None]:
    """Closes the cluster after its job. A command's usual line of cost is the drivers' alone."""
    with cluster:
        yield
    if party == 0 or not given["local"]:
        stats = cluster.stats
        traffic = output.size(stats.bytes_sent + stats.bytes_received)
        click.echo(
            f"Workers: {stats.shards:,} shard(s), {stats.lost_attempts:,} attempt(s) lost, "
            f"{stats.and_gates:,} AND gates, {traffic}",
            err=True,
        )


def _schedulers(given: Mapping[str, Any], party: int) -> list[str]:
    return _own(given["scheduler"], "scheduler", party, range(2) if given["local"] else None)


def _host(address: str) -> str:
    """Of `HOST[:PORT]`, with brackets round an IPv6 address."""
    if address.startswith("["):
        return address.partition("]")[0] + "]"
    return f"[{address}]" if address.count(":") > 1 else address.partition(":")[0]
