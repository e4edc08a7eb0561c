"""Recommendations for each party's users, from a secret model of all parties' ratings."""

import hashlib
import json
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from hushgate._array.order import top_k
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate.apps._choices import agree, exchange
from hushgate.apps._factorisation import ONE, factorise, to_units
from hushgate.apps._numbers import as_numbers

# Of one party: its users times the items.
MAX_CELLS = 100_000_000
# The items, or all users, times the square of a profile's length.
MAX_TERMS = 30_000_000
MAX_PROFILES = 1_000_000
MAX_FACTORS = 32
MAX_PASSES = 100
MAX_TOP = 100
# Users are ranked in batches of about this many scores, to bound the memory.
_BATCH_SCORES = 1 << 21


def recommend(
    s: Session,
    ratings: Iterable[tuple[Hashable, str | int, float]],
    items: Sequence[str | int],
    top: int = 10,
    *,
    factors: int = 8,
    passes: int = 3,
    pad_to: int | None = None,
) -> dict[str, Any]:
    """Each party learns `recommendations`: for each of its users, the `top` items that the user
    has not rated, best first.

    `ratings` has this party's rows of user, item and rating, and `items` is the public catalogue.
    Of the rows, only the number of users is public, or in its place `pad_to`.
    """
    check_options(top, factors, passes)
    own = tabulate(ratings, items, pad_to)
    return recommend_for(s, own, int(top), int(factors), int(passes))


@dataclass(frozen=True, repr=False)
class Ratings:
    """One party's ratings, as matrices of users by items. Rows past the users are padding."""

    users: list[Hashable]
    items: list[str | int]
    rated: Any
    values: Any


def recommend_for(s: Session, own: Ratings, top: int, factors: int, passes: int) -> dict[str, Any]:
    """`recommend`, on ratings and options that are checked already."""
    size = len(own.items)
    digest = hashlib.sha256(json.dumps([*map(str, own.items)]).encode()).hexdigest()[:32]
    catalogue = f"{size:,} whose names, in order, have the digest {digest}"
    agree(s, "recommend", items=catalogue, top=top, factors=factors, passes=passes)
    counts = exchange(s, len(own.rated), lambda n: type(n) is int and 0 <= n <= _most_users(size))
    if not any(counts):
        return {"recommendations": {}}
    if max(sum(counts), size) > (most := MAX_TERMS // (factors + 1) ** 2):
        raise InputError(
            f"with {factors} factors, there may be {most:,} items, and as many users in all"
        )
    users, items = factorise(s, own.rated, own.values, counts, factors, passes)

    # Rated items all get one score, the lowest, so a short list shows nothing of their order. Nor
    # does padding, which stands for a user who has seen everything.
    seen = own.rated.copy()
    seen[len(own.users) :] = True
    lowest = -(factors + 1) * 128**2
    batch = max(_BATCH_SCORES // (size * math.ceil(top / 10)), 1)
    lists: list[list[int]] = []
    for party, count in enumerate(counts):
        profiles = users[sum(counts[:party]) :][:count]
        for start in range(0, count, batch):
            rows = slice(start, start + batch)
            # A user's own bias does not change the order.
            scores = profiles[rows, 1:] @ items[:, 1:].T + ONE * items[:, 0]
            scores = np.where(s.input(seen[rows], party, "bool", scores.shape), lowest, scores)
            best = s.reveal(_best(scores, min(top, size), lowest), to=party)
            lists += [] if best is None else best.tolist()
    return {
        "recommendations": {
            user: [own.items[i] for i in best if not is_seen[i]]
            for user, best, is_seen in zip(own.users, lists, seen, strict=False)
        }
    }


def _best(scores: Any, top: int, lowest: int) -> Any:
    """As `top_k`'s indices, for about one comparison a score.

    The best scores lie in the `top` groups that have the best maxima. Picking those groups is a
    product, which costs far less than comparing.
    """
    rows, count = scores.shape
    if count < 8 * top:
        return top_k(scores, top)[1]
    width = 1 << max(round(math.log2(count / top) / 2), 1)
    filler = np.full_like(scores, lowest, shape=(rows, -count % width))
    groups = np.hstack([scores, filler]).reshape(rows, -1, width)
    # In their first order, so that ties still go to the lowest index.
    chosen = np.sort(_best(groups.max(-1), top, lowest))
    picked = (chosen[..., None] == np.arange(groups.shape[1])) @ groups
    # A sum has a wider range than the one score that it holds.
    picked = picked.astype(f"int{(-lowest).bit_length() + 1}")
    places = _best(picked.reshape(rows, -1), top, lowest)
    return np.take_along_axis(chosen, places // width, 1) * width + places % width


def check_options(top: int, factors: int, passes: int) -> None:
    """Raises an `InputError` for an option that is out of range."""
    for name, value, most in [
        ("top", top, MAX_TOP),
        ("factors", factors, MAX_FACTORS),
        ("passes", passes, MAX_PASSES),
    ]:
        if not isinstance(value, Integral) or not 1 <= value <= most:
            raise InputError(f"{name} is a whole number from 1 to {most:,}")


def tabulate(
    ratings: Iterable[tuple[Hashable, str | int, float]],
    items: Sequence[str | int],
    pad_to: int | None,
) -> Ratings:
    """The rows as matrices, or an `InputError`. It needs no peer."""
    names = [
        name.item() if isinstance(name, np.generic) else name
        for name in islice(items, MAX_PROFILES + 1)
    ]
    if isinstance(items, str) or not all(isinstance(name, str | int) for name in names):
        raise InputError("the catalogue is a list of names in text, or of integers")
    columns = {name: column for column, name in enumerate(names)}
    if len(columns) < len(names) or not 1 <= len(names) <= MAX_PROFILES:
        raise InputError(f"the catalogue has 1 to {MAX_PROFILES:,} items, and each only once")

    if hasattr(ratings, "itertuples"):
        ratings = ratings.itertuples(index=False, name=None)
    users: dict[Hashable, int] = {}
    cells, given = {}, []
    for index, row in enumerate(ratings):
        try:
            user, item, rating = row
            cells[users.setdefault(user, len(users)), columns[item]] = index
        except (TypeError, ValueError):
            raise InputError(f"row {index} of the ratings is not a user, item, rating") from None
        except KeyError:
            raise InputError(f"the item in row {index} of the ratings is not in `items`") from None
        given.append(rating)
    values = as_numbers(given, "the column of ratings", 1)[list(cells.values())]
    if repeats := len(given) - len(cells):
        warn(f"{repeats:,} rating(s) repeat a user and an item; the last one counts")

    count = len(users) if pad_to is None else pad_to
    if not isinstance(count, Integral) or count < len(users):
        raise InputError(f"there are {len(users):,} users; pad to a whole number, at least that")
    if count > _most_users(len(names)):
        raise InputError(
            f"with {len(names):,} items, a party may have {_most_users(len(names)):,} users"
        )
    rated, units = (np.zeros((count, len(names)), dtype) for dtype in (bool, np.int8))
    if cells:
        places = tuple(np.array(list(cells)).T)
        rated[places], units[places] = True, to_units(_standardised(values))
    return Ratings(list(users), list(columns), rated, units)


def _standardised(values: Any) -> Any:
    """In standard deviations from their mean. So no party needs another's scale, or shows its."""
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])
    values = values - values[0]
    return (values - values.mean()) / (values.std() or 1)


def _most_users(items: int) -> int:
    return min(MAX_CELLS // items, MAX_PROFILES)
