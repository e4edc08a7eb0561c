"""The messages between two queries. They are announcements, so each also compares the steps."""

import json
import re
from typing import Any

from hushgate import _core
from hushgate._errors import PeerError
from hushgate.serve._menu import MAX_PREPARED, SERVER

#: All that a server says of why it refuses. Being a closed list, it cannot carry a private value.
REFUSALS = {
    "name": "it offers no such service",
    "quota": "this client has used up its queries",
    "counts": "it cannot count queries for now",
    "size": "the input is over its limit",
    "logits": "it shows labels only, unless its operator gives --logits NAME",
    "prepared": f"a connection may have prepared at most {MAX_PREPARED} queries",
    "stock": "it keeps no stock; that takes --pool, known clients, and auto, yao or gmw",
    "room": "its pool or its disk has no room; its operator can raise --pool-size",
    "client": "it no longer admits this client",
}


class RefusedError(PeerError):
    """The server has declined before any work, and the session goes on."""

    def __init__(self, reason: str, more: str = "") -> None:
        cause = REFUSALS.get(reason, "it gave no known reason")
        super().__init__(f"the server refused: {cause}{more}")
        self.reason = reason


class BrokenOffError(PeerError):
    """The server is up, but has itself ended a query."""


def say(engine: _core.Session, **message: Any) -> None:
    """Does not wait."""
    engine.annotate("", 0, "")
    engine.announce(engine.party, json.dumps(message).encode(), listen=False)


def hear(engine: _core.Session) -> dict[str, Any]:
    """What the peer says."""
    engine.annotate("", 0, "")
    message = engine.announce(1 - engine.party, b"", listen=True)
    try:
        if isinstance(heard := json.loads(message or b""), dict):
            return heard
    except (ValueError, RecursionError):
        pass
    raise malformed(engine)


def malformed(engine: _core.Session) -> PeerError:
    """Ends the session, and returns the error to raise."""
    engine.abort("peer")
    peer = "the client" if engine.party == SERVER else "the server"
    return PeerError(f"{peer} sent a malformed message: it is no request or answer")


def is_token(text: object) -> bool:
    """Whether a peer's `text` can name a lot or a job, and so a file."""
    return isinstance(text, str) and re.fullmatch("[0-9a-f]{32}", text) is not None
