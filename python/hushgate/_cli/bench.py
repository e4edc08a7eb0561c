"""`hushgate bench`"""

import json

import click

from hushgate import _options
from hushgate._cli import flags

_TRANSFERS = ("cot", "ferret", "ferret-malicious", "ferret-emp", "ferret-emp-malicious")
_WORKS = ("matmul", "float32", "float64", "sort", "chain", "malicious", "garble", *_TRANSFERS)
_ON_CIRCUIT = ("chain", "malicious")


@click.command("bench")
@click.argument("works", nargs=-1, type=click.Choice(_WORKS), metavar="[WORK]...")
@click.option("--circuit", metavar="FILE", help="A cipher, for `chain` and `malicious`.")
@click.option("--quick", is_flag=True, help="Small sizes, to see that it works.")
@click.option("--insecure", is_flag=True, help="No TLS.")
@flags.as_json
def command(
    works: tuple[str, ...], circuit: str | None, quick: bool, insecure: bool, as_json: bool
) -> None:
    """Measure this machine, with one core a party. Every result is checked.

    \b
    matmul   a 40x40 product of 64-bit matrices, end to end
    float32  100,000 sums, end to end
    float64  100,000 products, end to end
    sort     4,096 values of 32 bits, end to end
    chain    2,000 runs of --circuit, each on the output of the last, end to end
    malicious  500 runs of --circuit side by side, under that protocol, end to end
    garble   64-bit products, with no peer
    cot      correlated oblivious transfers, without TLS
    ferret   the same by Ferret, as on a slow link
    ferret-malicious  the same, checked
    ferret-emp, ferret-emp-malicious  those two with emp-ot's weaker parameters
    """
    from hushgate._cli.workloads import measure

    if circuit is None and (needy := [work for work in works if work in _ON_CIRCUIT]):
        raise click.UsageError(f"`{needy[0]}` needs --circuit FILE, such as Bristol's aes_128.txt")
    kernel = _options.check({}).kernel
    if not as_json:
        click.echo(f"kernel: {kernel}")
    for work in works or [
        work for work in _WORKS if work not in _ON_CIRCUIT or circuit is not None
    ]:
        figures = measure(work, circuit, quick, insecure)
        count, seconds = figures["count"], figures["seconds"]
        unit = "OTs" if work in _TRANSFERS else "AND gates"
        line = (
            f"{work}: {count:,} {unit} in {seconds:.3f} s, {count / seconds / 1e6:.1f} M a second"
        )
        click.echo(json.dumps({"work": work, "kernel": kernel, **figures}) if as_json else line)
