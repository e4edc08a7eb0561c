"""What a session has cost."""

from typing import Any


class Stats(dict[str, Any]):
    """The cost up to the last `reveal`. Read it as `stats.rounds` or as `stats["rounds"]`."""

    __module__ = "hushgate"

    and_gates: int
    #: The protocol's bytes, without TLS and heartbeats.
    bytes_sent: int
    bytes_received: int
    #: Waits for an answer.
    rounds: int
    #: Since the parties met.
    seconds: float
    #: What the parties chose. The network is never `auto`.
    protocol: str
    network: str
    #: Only at a party with a device: its clock's cycles, with loading and draining.
    device_cycles: int

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"stats has no {name!r}; it has {', '.join(self)}") from None
