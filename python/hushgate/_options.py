"""The options that every way to run takes."""

import numbers
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from hushgate import _core
from hushgate._caller import warn
from hushgate._errors import InputError

#: Hears that so many of the AND gates under way have run.
Progress: TypeAlias = Callable[[int, int], object]

_WORDS = ("protocol", "network", "link", "device")
NAMES = (*_WORDS, "threads", "memory", "wait", "timeout")
# For our own tests and estimates.
_INTERNAL = ("_plan_seed", "_assumed_link")
_PARTY = re.compile(r"([0-9]{1,9}):(.*)", re.DOTALL)
_LARGEST = (1 << 63) - 1


def check(
    options: Mapping[str, Any], progress: Progress | None = None, *, rehearse: bool = False
) -> _core.Options:
    """The core's form of a user's keywords. `None` stands for the default.

    A rehearsal hides nothing, and counts what `yao` would cost.
    """
    for name, value in options.items():
        if name not in (*NAMES, *_INTERNAL):
            raise TypeError(f"there is no option {name!r}; there are {', '.join(NAMES)}")
        if name in _WORDS and not isinstance(value, str | None):
            raise InputError(f"{name} is a string")
    if _PARTY.match(options.get("device") or ""):
        raise InputError("only when all parties run here does a device name its party")
    threads = options.get("threads")
    if not isinstance(threads, numbers.Integral | None):
        raise InputError("threads is a whole number")
    return _core.Options(
        protocol=options.get("protocol"),
        network=options.get("network"),
        threads=None if threads is None else min(max(int(threads), 0), _LARGEST),
        memory=None if options.get("memory") is None else size("memory", options["memory"]),
        wait=_seconds("wait", options.get("wait")),
        timeout=_seconds("timeout", options.get("timeout")),
        link=options.get("link"),
        device=options.get("device"),
        kernel=os.environ.get("HUSHGATE_KERNEL") or None,
        warn=warn,
        progress=progress,
        rehearse=rehearse,
        plan_seed=options.get("_plan_seed"),
        assumed_link=options.get("_assumed_link"),
    )


def of_parties(options: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """Each party's own options, checked, for a run with all of them here."""
    check({**options, "device": None}).check_parties(count)
    own = [{**options, "device": name} for name in devices(options.get("device"), count)]
    for party, one in enumerate(own):
        checked = check(one)
        checked.check_parties(count)
        checked.check_role(party)
    return own


def devices(given: object, count: int) -> list[str | None]:
    """Each party's device, from a dict by party, or from one or more `[PARTY:]NAME`.

    A bare name is for each party whose role it can play.
    """
    if isinstance(given, Mapping):
        given = [f"{party}:{name}" for party, name in given.items()]
    texts = [given] if isinstance(given, str) else given or []
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError("device is a name, or a dict from parties to names")
    names: list[str | None] = [None] * count
    for text in texts:
        found = _PARTY.match(text)
        name = found[2] if found else text
        for party in [int(found[1])] if found else _core.device_roles(name, count):
            if party >= count:
                raise InputError(f"a device names party {party}, but they are 0 to {count - 1}")
            if names[party] is not None:
                raise InputError(f"party {party} is given two devices")
            names[party] = name
    return names


def _seconds(name: str, value: object) -> float | None:
    if not isinstance(value, numbers.Real | None):
        raise InputError(f"{name} is a number of seconds")
    return None if value is None else float(value)


def size(name: str, value: object) -> int:
    """The bytes that a user's `value` stands for."""
    match = re.fullmatch(
        r"([0-9]{1,20}(?:\.[0-9]{1,20})?) *(?:([kmgt])(i)?)?b?", str(value).lower()
    )
    if match is None:
        raise InputError(f'{name} is a number of bytes, or a size such as "256MB" or "2GiB"')
    unit: int = (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
    return min(int(float(match[1]) * unit), _LARGEST)
