"""A sealed-bid auction, at the first or the second price."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from hushgate._array.order import top_k
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate.apps._choices import agree

# One scale for every auction, since one that suited the bids would tell of them. It holds any
# 64-bit integer, and every digit of a float from 0.01 up.
_DECIMALS, _DIGITS, _BID = 18, 20, "uint127"


def auction(s: Session, bid: Any, *, second_price: bool = False) -> dict[str, Any]:
    """Every party bids. All learn the `winner`, which is a party's number, and the `price`.

    The price is the highest bid, or with `second_price` the highest of the others' bids. A tie
    goes to the lowest party.
    """
    own = _to_units(bid)
    agree(s, "auction", second_price=bool(second_price))
    bids: Any = [s.input(own, party, _BID, ()) for party in range(s.parties)]
    highest, bidders = top_k(np.stack(bids), 2 if second_price else 1)
    winner, units = s.reveal((bidders[0], highest[-1]))
    price = Fraction(units, 10**_DECIMALS)
    return {"winner": int(winner), "price": int(price) if price.denominator == 1 else float(price)}


def _to_units(bid: Any) -> int:
    """A float counts as the decimal that it prints as, so 0.1 is a tenth."""
    if bid is None:
        raise InputError("every party must give a bid; one that does not want to win bids 0")
    if isinstance(bid, np.ndarray | list) and np.size(bid) == 1:
        bid = np.ravel(bid)[0]
    if isinstance(bid, bool) or not isinstance(
        bid, int | float | np.integer | np.floating | Decimal
    ):
        raise InputError("a bid is one plain number, such as 1250.50, with no unit or separator")
    amount = Decimal(bid if isinstance(bid, int) else str(bid))
    if not amount.is_finite() or not 0 <= amount < 10**_DIGITS:
        raise InputError(f"a bid is at least 0, and below 10^{_DIGITS}")
    # The fraction for an exponent of millions would take minutes.
    is_tiny = 0 < amount < Decimal(f"1e-{_DECIMALS}")
    if is_tiny or (units := Fraction(amount) * 10**_DECIMALS).denominator != 1:
        raise InputError(f"a bid has at most {_DECIMALS} decimals; round it")
    return int(units)
