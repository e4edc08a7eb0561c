"""What an operator chooses, checked before the port opens."""

import numbers
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hushgate import _core, _options
from hushgate._errors import InputError
from hushgate._meet import Path

_PERIODS = {"": None, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_FINGERPRINT = re.compile("[0-9a-fA-F]{64}")
_MAX_CLIENTS_BYTES = 16 << 20


@dataclass(frozen=True, repr=False, eq=False)
class Settings:
    """Of one server."""

    identity: _core.Identity
    #: The session's options, as keywords.
    given: dict[str, Any]
    protocol: str
    checks_peer: bool
    #: Whether known clients may keep lots of transfers here.
    stocks: bool
    max_input: int
    max_seconds: float
    max_idle: float

    def options(self) -> _core.Options:
        """New ones, whose time limit is their own."""
        return _options.check(self.given)


def choose_protocol(
    options: dict[str, Any], anyone: bool, trust_strangers: bool
) -> tuple[str, bool]:
    """The protocol, and whether `yao` checks the client."""
    checked = _options.check(options)
    checked.check_role(0)
    if trust_strangers and not anyone:
        raise InputError("--trust-strangers goes with --anyone")
    if not anyone or trust_strangers:
        return checked.choices()[0], False
    protocol = options.get("protocol") or "yao"
    if protocol not in ("yao", "malicious"):
        raise InputError(
            f"under {protocol}, a stranger who cheats can learn the server's data; with --anyone, "
            "choose yao or malicious, or accept that with --trust-strangers"
        )
    return protocol, protocol == "yao"


def positive(name: str, value: Any, kind: Any = numbers.Integral) -> Any:
    """A limit."""
    if isinstance(value, bool) or not isinstance(value, kind) or not 0 < value < 1 << 62:
        raise InputError(f"{name} is a {'whole ' * (kind is numbers.Integral)}number above 0")
    return int(value) if kind is numbers.Integral else float(value)


def parse_quota(text: int | str) -> tuple[int, int | None, str]:
    """How many; in how many seconds, where `None` is for ever; and both in one spelling."""
    found = re.fullmatch(r"([0-9]{1,18}) *(?:/ *([a-z]+))?", str(text).strip().lower())
    if found is None or (found[2] or "") not in _PERIODS:
        raise InputError(
            "--max-queries is a number for all time, or one such as 1000/day, "
            "by the minute, hour, day or week"
        )
    return int(found[1]), _PERIODS[found[2] or ""], "/".join(filter(None, found.groups()))


def read_clients(clients: Path | Iterable[str]) -> frozenset[str]:
    """From a list, or from a file with a fingerprint on each line, which a name may follow."""
    if not isinstance(clients, str | os.PathLike):
        return frozenset(fingerprint(one, "a client") for one in clients)
    path = os.fspath(clients)
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_CLIENTS_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the clients in {path}: {error.strerror}") from None
    if len(content) > _MAX_CLIENTS_BYTES:
        raise InputError(f"{path} is over the limit of {_MAX_CLIENTS_BYTES:,} bytes")
    is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    lines = content.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines()
    found = set()
    for number, line in enumerate(lines, 1):
        if words := re.findall(r'[^\s,;"]+', line.partition("#")[0]):
            found.add(fingerprint(words[0], f"{path}, line {number},"))
        if any(map(_FINGERPRINT.fullmatch, words[1:])):
            raise InputError(f"{path}, line {number}, has two fingerprints; give each its own line")
    return frozenset(found)


def fingerprint(text: object, what: str) -> str:
    """In the form that the core gives."""
    if not isinstance(text, str) or not _FINGERPRINT.fullmatch(text.strip()):
        raise InputError(
            f"{what} needs a fingerprint: the 64 hexadecimal digits that `hushgate keygen` prints"
        )
    return text.strip().lower()
