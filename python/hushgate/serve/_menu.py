"""What a server tells each client first: its protocol, its limits, and what it offers."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from hushgate import _core
from hushgate._errors import InputError, MismatchError, PeerError

if TYPE_CHECKING:
    from hushgate.nn._architecture import Preprocessing

SERVER, CLIENT = 0, 1
#: Of the messages around the queries. The session compares its own.
VERSION = f"{_core.VERSION}/1"
#: What an embassy sends first, where a server sends its menu.
EMBASSY_SIGN = b"hushgate embassy"
MAX_MENU_BYTES = 1 << 20
#: The queries that one connection may have prepared.
MAX_PREPARED = 16
#: Against the limit on an input. In the sorting circuit a key takes far more memory.
_KEY_BYTES, _SORTED_KEY_BYTES = 16, 256

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
_PROTOCOLS = ("auto", "yao", "malicious", "gmw", "bmr", "plain")


@dataclass(frozen=True)
class Menu:
    """All of it is public."""

    protocol: str
    #: Whether `yao` checks the client's transfers.
    checks_peer: bool
    #: Whether the server keeps lots of transfers for this client.
    stocks: bool
    max_input: int
    max_seconds: float
    #: Each client's, as `N` or `N/PERIOD`.
    max_queries: str
    #: Each has its `kind`, and what a client of that kind must know.
    services: dict[str, dict[str, Any]]

    def to_bytes(self) -> bytes:
        """The version comes first, and under this name for good."""
        return json.dumps({"version": VERSION, **asdict(self)}).encode()

    @classmethod
    def from_bytes(cls, message: bytes) -> "Menu":
        """Refuses anything that a server of this version would not send."""
        try:
            if message == EMBASSY_SIGN:
                raise MismatchError("an embassy is at that address; ask it with `hushgate embassy`")
            fields = json.loads(message)
            if (version := fields.pop("version")) != VERSION:
                raise MismatchError(
                    f"the server runs version {json.dumps(version)[:40]}, but this client runs "
                    f"{VERSION}; install the same Hushgate on both sides"
                )
            menu = cls(**fields)
            if menu._is_sound():
                return menu
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            pass
        raise PeerError("the server sent a malformed message: its menu makes no sense")

    def facts(self, name: str) -> dict[str, Any]:
        """Of one service."""
        if name not in self.services:
            offered = ", ".join(self.services)
            raise MismatchError(f"the server offers no {name!r}; it has {offered}")
        return self.services[name]

    def _is_sound(self) -> bool:
        return (
            self.protocol in _PROTOCOLS
            and {type(self.checks_peer), type(self.stocks)} == {bool}
            and is_count(self.max_input)
            and type(self.max_seconds) in (int, float)
            and re.fullmatch("[0-9]{1,18}(/[a-z]{1,9})?", self.max_queries) is not None
            and all(
                _NAME.fullmatch(name) and _FACTS[facts["kind"]](facts)
                for name, facts in self.services.items()
            )
        )


@dataclass(frozen=True)
class Intake:
    """As much of a model as it takes to read samples for it."""

    input_shape: tuple[int, ...]
    preprocessing: "Preprocessing"
    classes: int
    may_be_regression: bool

    @classmethod
    def of(cls, facts: dict[str, Any]) -> "Intake":
        """Raises `InputError` if they are unsound."""
        from hushgate._session import _pattern
        from hushgate.nn._architecture import Preprocessing

        shape, preprocessing = (
            _pattern(facts["input_shape"]),
            Preprocessing(**facts["preprocessing"]),
        )
        preprocessing.check(shape)
        if min(shape, default=1) < 1 or not is_count(facts["classes"]):
            raise InputError("the model has no input")
        return cls(shape, preprocessing, facts["classes"], bool(facts["may_be_regression"]))


def check_name(name: object) -> None:
    """A name is safe in a path, a log and a metric."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.70} cannot name a service; use up to 64 letters, digits, `_`, `-` and `.`"
        )


def key_bytes(facts: Mapping[str, Any], resists_cheating: bool) -> int:
    """What one of a client's keys counts for. A program may ask for any figures."""
    is_sorted = resists_cheating and (facts["kind"] != "set" or facts["figures"])
    return _SORTED_KEY_BYTES if is_sorted else _KEY_BYTES


def is_count(number: object) -> bool:
    """Whether JSON's `number` is a whole one that the core can take."""
    return type(number) is int and 0 <= number < 1 << 62


def _are_words(words: object) -> bool:
    return isinstance(words, list) and all(isinstance(word, str) for word in words)


def _is_set(facts: dict[str, Any]) -> bool:
    from hushgate.apps._keys import NORMALIZATIONS

    figures = facts["figures"]
    return (
        _are_words(figures)
        and set(figures) <= {"count", "sum"}
        and _are_words(facts["normalize"])
        and set(facts["normalize"]) <= set(NORMALIZATIONS)
        and type(facts["trim_alleles"]) is bool
        and isinstance(facts["build"], list)
    )


_FACTS: dict[str, Callable[[dict[str, Any]], object]] = {
    "program": lambda facts: True,
    "netlist": lambda facts: _are_words(facts["ports"]) and is_count(facts["cycles"]),
    "model": lambda facts: Intake.of(facts) and type(facts["logits"]) is bool,
    "set": _is_set,
}
