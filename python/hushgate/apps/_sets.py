"""What every way of matching keys starts from, and what it gives."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hushgate._array import dtypes
from hushgate._caller import warn
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate.apps._choices import agree_and_tell, exchange
from hushgate.apps._keys import Keys, canonical

METHODS = ("auto", "sort", "bitwise")
MAX_KEYS = 1 << 26
#: Slots enter the circuit so many at a time, which bounds its memory.
PIECE = 1 << 18

#: One number a row, lowest byte first.
Bytes: TypeAlias = NDArray[np.uint8]


class Slots(NamedTuple):
    """Secret arrays of one length. Over all pieces, each common key has exactly one slot."""

    matched: Any
    #: From each party that gives payloads, its one for that key. Without a match it is arbitrary.
    payloads: dict[int, Any]


@dataclass(frozen=True, repr=False, eq=False)
class OwnSet:
    """One party's keys, checked against its own options. Making it sends nothing."""

    keys: Keys
    #: The size that the peers may know.
    size: int
    method: str
    #: The public universe's digests in ascending order, and where each own key is among them.
    universe: NDArray[np.bytes_] | None
    positions: NDArray[np.intp]
    #: The largest size that a peer may declare, and who hears all sizes.
    peer_limit: int | None = None
    on_sizes: Callable[[list[int]], None] | None = None

    @classmethod
    def of(cls, keys: Any, normalize: Any, pad_to: Any, method: str, universe: Any) -> "OwnSet":
        """From the arguments that `psi` and `join` share."""
        if method not in METHODS:
            raise InputError(f"`method` is one of {', '.join(METHODS)}")
        if method == "bitwise" and universe is None:
            raise InputError("the method bitwise needs a `universe`, the list of all possible keys")
        keys = _as_keys(keys, normalize)
        size = _public_size(len(keys.digests), whole_number("pad_to", pad_to))
        if universe is None:
            return cls(keys, size, method, None, np.empty(0, np.intp))
        known = np.sort(as_strings(_as_keys(universe, keys.normalize).digests))
        method = "bitwise" if method == "auto" else method
        return cls(keys, size, method, known, _positions(keys, known))

    def watching(self, peer_limit: Any, on_sizes: Any = None) -> "OwnSet":
        """The same, with a limit on the peers' sizes."""
        if peer_limit is not None and self.method == "bitwise":
            raise InputError("the method bitwise shows no sizes, so it cannot limit a peer's")
        return replace(self, peer_limit=whole_number("peer_limit", peer_limit), on_sizes=on_sizes)

    def agree(self, s: Session, application: str, **choices: Any) -> None:
        """Returns only if all parties treat their keys alike, and made the same `choices`."""
        universe = None
        if self.universe is not None:
            fingerprint = hashlib.sha256(self.universe.tobytes()).hexdigest()[:32]
            universe = f"{len(self.universe):,} keys, with the hash {fingerprint}"
        facts = {**self.keys.facts, "normalize": list(self.keys.normalize)}
        # With the names, a fact that only one party has stops them all.
        facts["the kind of keys"] = sorted(self.keys.facts)
        alike = facts | choices | {"method": self.method, "universe": universe}
        form = {"parts": self.keys.parts, "is_file": self.keys.is_file}
        self._compare_parts(s, agree_and_tell(s, application, alike, form, _is_form))

    def _compare_parts(self, s: Session, forms: list[dict[str, Any]]) -> None:
        """Keys of different lengths never match. That stops two files. A list brings only a
        warning, because it may be empty or mixed, and must not have to say so."""
        unlike = [
            (first, one["parts"], second, other["parts"], one["is_file"] and other["is_file"])
            for (first, one), (second, other) in combinations(enumerate(forms), 2)
            if 0 != one["parts"] != other["parts"] != 0
        ]
        if not unlike:
            return
        first, parts, second, other_parts, are_files = max(unlike, key=lambda pair: pair[-1])
        problem = (
            f"the parties differ in the key's columns: party {first} has {parts}, "
            f"and party {second} has {other_parts}."
        )
        if are_files:
            s._engine.abort("peer")
            raise MismatchError(
                f"{problem}\nEach names the key's columns with --on; without it, all count."
            )
        if len(self.keys.digests):
            warn(f"{problem} Keys of different lengths never match.")

    def sizes(self, s: Session) -> list[int]:
        """Tells the peers this party's size, and returns everyone's."""
        sizes = exchange(s, self.size, lambda size: type(size) is int and 1 <= size <= MAX_KEYS)
        for party, size in enumerate(sizes):
            s._admit_keys(party, size)
            if self.peer_limit is not None and party != s.party and size > self.peer_limit:
                s._engine.abort("failed")
                raise MismatchError(
                    f"party {party} declares {size:,} keys, over the limit of {self.peer_limit:,}"
                )
        if self.on_sizes is not None:
            self.on_sizes(sizes)
        return sizes


def whole_number(name: str, value: Any) -> int | None:
    """An option that counts keys."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
        raise InputError(f"`{name}` is a whole number, 0 or more")
    return int(value)


def is_fewer(count: Any, limit: int) -> Any:
    """`count < limit` for a secret count of keys, and a limit of any size."""
    return count < min(limit, 1 << 62)


def as_strings(digests: Bytes) -> NDArray[np.bytes_]:
    """Digests in a form that NumPy sorts and searches, by their first bytes first."""
    return np.ascontiguousarray(digests).view("S16")[:, 0]


def input_bytes(s: Session, rows: Bytes | None, party: int, bits: int, count: int) -> Any:
    """As `s.input` of `count` unsigned numbers, but with no Python integer for each wide one."""
    # A wide number enters as several words, with at most seven bits to spare.
    word = next((size for size in (64, 32) if bits % size == 0), 8) if bits > 64 else bits
    ty, length, shape = dtypes.parse(f"uint{word}"), -(-bits // 8), (count, -(-bits // word))
    words = None
    if party == s.party:
        assert rows is not None
        padded = np.zeros((count, shape[1] * ty.numpy.itemsize), np.uint8)
        padded[:, :length] = rows[:, :length]
        padded[:, length - 1] &= 0xFF >> -bits % 8
        words = padded.view(ty.numpy.newbyteorder("<"))
    secret = s.input(words, party, ty, shape)
    return secret.view(f"uint{word * shape[1]}")[:, 0].astype(f"uint{bits}")


def arranged(rows: Bytes, places: NDArray[Any]) -> Bytes:
    """`rows[places]`, with zeros where a place is past the end."""
    result, is_used = np.zeros((len(places), rows.shape[1]), np.uint8), places < len(rows)
    result[is_used] = rows[places[is_used]]
    return result


def _is_form(form: dict[str, Any]) -> bool:
    parts = form.get("parts")
    return type(parts) is int and 0 <= parts < 1 << 32 and type(form.get("is_file")) is bool


def _as_keys(keys: Any, normalize: Any) -> Keys:
    if not isinstance(keys, Keys):
        return Keys.of(keys, normalize)
    if canonical(normalize) not in ((), keys.normalize):
        raise InputError("these keys are hashed already, and with another `normalize`")
    return keys


def _public_size(distinct: int, pad_to: int | None) -> int:
    if max(distinct, pad_to or 0) > MAX_KEYS:
        raise InputError(f"a set may have at most {MAX_KEYS:,} distinct keys, padding included")
    if pad_to is not None and distinct > pad_to:
        raise InputError(f"there are {distinct:,} distinct keys, too many to pad to {pad_to:,}")
    # An empty set passes for one of a single key, so that no method has an empty case.
    return max(distinct if pad_to is None else pad_to, 1)


def _positions(keys: Keys, universe: NDArray[np.bytes_]) -> NDArray[np.intp]:
    if not 1 <= len(universe) <= MAX_KEYS:
        raise InputError(f"a universe has from 1 to {MAX_KEYS:,} keys")
    own = as_strings(keys.digests)
    positions = np.searchsorted(universe, own).clip(max=len(universe) - 1)
    if (strangers := np.flatnonzero(universe[positions] != own)).size:
        first = np.isin(keys.groups, strangers).argmax()
        raise InputError(
            f"{len(strangers):,} key(s) are not in the universe; the first is element [{first}]"
        )
    return positions
