"""Changes that keep a text's syntax, which changed bytes seldom do."""

import json
from random import Random
from typing import Any

NUMBERS = [0, 1, -1, 2, 3, 7, 62, 64, 255, 1 << 16, 1 << 27, (1 << 31) - 1, 1 << 40, (1 << 63) - 1]
_ODD = [*NUMBERS, 1 << 64, 10**400, 0.5, 1e308, float("nan"), float("inf"), True, False, None]
_ODD += ["", "a", "\ud800", "\0", [], {}, [[]], [None], [1] * 70]
_PIECES = [
    *'",;\t|\r\n -.e0',
    *("\r\n", '""', "1,234", "1.234,5", "1e999", "9" * 30, "0x1f", "\u2212", "\u0663", "\u00a0"),
    *("\ufeff", "Total", "true", "NaN", "sep=;\n", "id", "label", "=1", "\u00b2", "\x1c"),
]


def changed_json(text: bytes, random: Random) -> bytes | None:
    """One value is replaced, removed or repeated. `None` if it is no JSON."""
    try:
        root = [json.loads(text)]
        slots = _slots(root)
        holder, key = random.choice(slots)
        other, place = random.choice(slots)
        match random.randrange(6):
            case 0 if holder is not root:
                del holder[key]
            case 1 if isinstance(holder, list):
                holder.insert(key, holder[key])
            case 2:
                holder[key] = json.loads(json.dumps(other[place]))
            case 3 if type(holder[key]) is int:
                holder[key] += random.choice([-1, 1])
            case _:
                holder[key] = random.choice(_ODD)
        return json.dumps(root[0], separators=(",", ":")).encode()
    except (ValueError, RecursionError):
        return None


def changed_table(data: bytes, random: Random) -> bytes | None:
    """Past two bytes of settings, a piece of a table is put in, perhaps many times."""
    if random.random() < 0.5:
        return None
    at = random.randint(min(2, len(data)), len(data))
    piece = random.choice(_PIECES).encode() * random.choice([1] * 20 + [2, 40, 3000])
    return data[:at] + piece + data[at + random.randrange(3) :]


def _slots(holder: Any) -> list[tuple[Any, Any]]:
    keys = holder if isinstance(holder, dict) else range(len(holder))
    inner = (holder[key] for key in keys if isinstance(holder[key], list | dict))
    return [(holder, key) for key in keys] + [slot for one in inner for slot in _slots(one)]
