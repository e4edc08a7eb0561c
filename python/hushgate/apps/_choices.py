"""Public facts that the parties tell each other before an application computes."""

import json
from collections.abc import Callable
from typing import Any

from hushgate._array.storage import annotate
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session

_MAX_CHOICES_BYTES = 60_000
_SHOWN = 120
_INVALID = "its options or sizes are not valid"


def exchange(s: Session, fact: Any, is_valid: Callable[[Any], bool]) -> list[Any]:
    """Every party's `fact`, which is in JSON's types and becomes public, in one round trip.

    A peer's fact that fails `is_valid` ends the session.
    """
    message = json.dumps(fact, ensure_ascii=False).encode("utf-8", "surrogatepass")
    if len(message) > _MAX_CHOICES_BYTES:
        raise InputError(
            f"names and options may take {_MAX_CHOICES_BYTES:,} bytes in all, counting 4 more for "
            f"each name; these take {len(message):,}"
        )
    facts = []
    for party, heard in enumerate(annotate(s._engine).announce_all(message)):
        try:
            facts.append(json.loads(heard))
            is_sound = is_valid(facts[-1])
        except (ValueError, TypeError, LookupError, RecursionError):
            is_sound = False
        if not is_sound:
            raise s._give_up(party, _INVALID)
    return facts


def agree(s: Session, application: str, **choices: Any) -> None:
    """Returns only if all parties made the same `choices`. Otherwise each says how they differ."""
    agree_and_tell(s, application, choices, {}, lambda theirs: True)


def agree_and_tell(
    s: Session,
    application: str,
    choices: dict[str, Any],
    facts: dict[str, Any],
    is_valid: Callable[[dict[str, Any]], bool],
) -> list[dict[str, Any]]:
    """As `agree`, and in the same round trip returns everyone's `facts`, which may differ."""
    ours = {"application": application, **choices}
    everyone = exchange(s, ours | facts, lambda theirs: isinstance(theirs, dict))
    for name in ours:
        for party, theirs in enumerate(everyone):
            if theirs.get(name) != everyone[0].get(name):
                s._engine.abort("peer")
                raise MismatchError(
                    f"the parties differ in {name}: party 0 has {_show(everyone[0].get(name))}, "
                    f"and party {party} has {_show(theirs.get(name))}"
                )
    for party, theirs in enumerate(everyone):
        if not is_valid(theirs):
            raise s._give_up(party, _INVALID)
    return everyone


def _show(value: Any) -> str:
    """JSON's escapes keep a peer's text from steering the terminal."""
    text = json.dumps(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
