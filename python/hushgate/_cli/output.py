"""What commands print. Results go to standard output, and all else to standard error."""

import json
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import click

import hushgate
from hushgate._task import Outcome


def warn(message: str) -> None:
    """Something is amiss, but the work goes on."""
    click.echo(f"warning: {message}", err=True)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Shows each of Python's warnings as one line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *rest, **more: warn(str(message))
        yield


def invite(text: str) -> None:
    """The invite stands alone on the last line, for copying."""
    click.echo(
        "Waiting for the other party, which must reach the address below (--advertise sets it). "
        f"Give it, privately, this for --connect:\n{text}",
        err=True,
    )


def to_json(value: Any) -> Any:
    """A program's result in JSON's types."""
    if isinstance(value, Mapping):
        return {str(to_json(key)): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, hushgate.SecretArray):
        raise TypeError("the program returns a secret array; return s.reveal(x) for its values")
    if hasattr(value, "tolist"):
        is_numeric = getattr(getattr(value, "dtype", None), "kind", "O") in "biuf"
        return value.tolist() if is_numeric else to_json(value.tolist())
    return value if isinstance(value, int | float | str | None) else str(value)


def shortened(result: Any) -> Any:
    """A result for people to read: its floats have 10 digits, without the noise of rounding."""
    if isinstance(result, dict):
        return {key: shortened(item) for key, item in result.items()}
    return float(f"{result:.10g}") if isinstance(result, float) else result


def report(outcomes: Sequence[Outcome], as_json: bool) -> None:
    """Prints the results, which are in JSON's types, and what they cost."""
    if as_json:
        for one in outcomes:
            click.echo(dumps({"party": one.party, "result": one.result, "stats": one.stats}))
    elif all(outcome.result is None for outcome in outcomes):
        click.echo("The program returned nothing here.", err=True)
    elif all(outcome.result == outcomes[0].result for outcome in outcomes):
        show(outcomes[0].result, "")
    else:
        for outcome in outcomes:
            show(outcome.result, f"party {outcome.party}: ")
    sys.stdout.flush()
    stats = outcomes[0].stats
    click.echo(
        f"{stats.and_gates:,} AND gates, {size(stats.bytes_sent + stats.bytes_received)}, "
        f"{stats.rounds:,} rounds, {max(one.stats.seconds for one in outcomes):.3f} s "
        f"({stats.protocol}, {stats.network} network)",
        err=True,
    )
    for one in outcomes:
        if "device_cycles" in one.stats:
            click.echo(f"{one.stats.device_cycles:,} device cycles at party {one.party}", err=True)


def size(count: float) -> str:
    """A number of bytes."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} bytes"


def show(result: Any, prefix: str) -> None:
    """Prints a result for people: a dict as one line a key."""
    if isinstance(result, dict):
        for key, item in result.items():
            click.echo(f"{prefix}{key}: {_text(item)}")
    elif result is not None:
        click.echo(f"{prefix}{_text(result)}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value, ensure_ascii=False)


def dumps(value: Any, ensure_ascii: bool = True) -> str:
    """As `json.dumps`, but a `Decimal` in a dict is a number with all its digits."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, dict) and any(isinstance(item, dict | Decimal) for item in value.values()):
        pairs = ((dumps(str(k), ensure_ascii), dumps(v, ensure_ascii)) for k, v in value.items())
        return "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
    return json.dumps(value, ensure_ascii=ensure_ascii)
