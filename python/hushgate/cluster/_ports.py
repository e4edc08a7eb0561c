"""Where party 0's workers listen for the peer's."""

import os
import re
import secrets
from dataclasses import dataclass
from typing import Any

from hushgate._errors import InputError
from hushgate._meet import Listener, listen

#: In a worker's environment, these come before what its driver asks for.
LISTEN_VARIABLE, ADVERTISE_VARIABLE = "HUSHGATE_WORKER_LISTEN", "HUSHGATE_WORKER_ADVERTISE"

_HOST = r"[A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]"
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@dataclass(frozen=True)
class Ports:
    """What is `None` is the worker's own address."""

    host: str | None
    numbers: range
    advertise: str | None

    @classmethod
    def parse(cls, where: Any, advertise: Any) -> "Ports":
        """From `"[HOST][:PORT[-PORT]]"` and `"HOST"`."""
        found = re.fullmatch(
            rf"({_HOST})?(?::([0-9]{{1,5}})(?:-([0-9]{{1,5}}))?)?", f"{where or ''}"
        )
        first, last = (int(found[2] or 0), int(found[3] or found[2] or 0)) if found else (1, 0)
        if found is None or not first <= last < 1 << 16:
            raise InputError(
                f"workers cannot listen on {where!r}; write HOST, HOST:PORT-PORT or :PORT-PORT"
            )
        if advertise is not None and not re.fullmatch(_HOST, str(advertise)):
            raise InputError(f"workers cannot advertise {advertise!r}; write a host, with no port")
        return cls(found[1], range(first, last + 1), advertise)

    def open(self, own_ip: str, options: dict[str, Any]) -> tuple[Listener, str]:
        """At a worker: a listener, and its invite as that works on this very machine."""
        where, advertise = os.environ.get(LISTEN_VARIABLE), os.environ.get(ADVERTISE_VARIABLE)
        local = Ports.parse(where, advertise or None)
        chosen = local if where else self
        host = chosen.host or (f"[{own_ip}]" if ":" in own_ip else own_ip)
        # Workers of one machine seldom race for a port if each starts at another.
        start, count = secrets.randbelow(len(chosen.numbers)), len(chosen.numbers)
        for step in range(count):
            address = f"{host}:{chosen.numbers[(start + step) % count]}"
            try:
                listener = listen(address, advertise=local.advertise or self.advertise, **options)
            except InputError:
                if step == count - 1:
                    raise
            else:
                break
        near = f"//{_WILDCARDS.get(host, host)}:"
        return listener, re.sub("//[^/]*:", near, listener.invite, count=1)
