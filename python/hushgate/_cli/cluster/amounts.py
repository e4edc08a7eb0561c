"""The column to be summed, batch by batch."""

from collections.abc import Callable

from hushgate._cli.psi.amounts import read_amounts
from hushgate._errors import InputError
from hushgate._values import cells
from hushgate._values.tables import Table
from hushgate.apps._sums import Decimals


class AmountColumn:
    """Each batch tells its own decimal mark, so `1.234` could mean one thing here and one there."""

    def __init__(self, table: Table) -> None:
        self._table, self._mark = table, ""
        self._currency: str | None = None

    def read(self, text: bytes, place: Callable[[int], str]) -> Decimals:
        """As `read_amounts`, but refuses a batch whose mark or currency is a new one."""
        amounts = read_amounts(text, self._table, place)
        currency, texts = cells.without_currency(text.decode().split("\n")[:-1], place)
        if currency or any(cell != "0" for cell in texts):
            if self._currency not in (None, currency):
                raise InputError(
                    f"{place(0)}: this is not a number in the currency of the first; "
                    "give all cells the same sign, or none"
                )
            self._currency = currency
        if b"." in text or b"," in text:
            mark = cells._decimal_mark(texts) or cells._assumed_mark(self._table, texts, set())
            if mark and self._mark not in ("", mark):
                row = next(row for row, cell in enumerate(texts) if "." in cell or "," in cell)
                raise InputError(
                    f"{place(row)}: the marks in the numbers from here on do not fit those above; "
                    "use one decimal mark throughout, and no thousands separators"
                )
            self._mark = mark or self._mark
        return amounts
