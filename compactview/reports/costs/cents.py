"""Amounts in whole cents that add up. Each is rounded up or down, whichever its total needs."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from compactview.pricing.money import NANO

CENT = NANO // 100


class Amount(NamedTuple):
    cents: int
    exact: int

    @classmethod
    def of(cls, exact: int) -> "Amount":
        return cls((exact + CENT // 2) // CENT, exact)

    @classmethod
    def sum(cls, amounts: Sequence["Amount"]) -> "Amount":
        return cls(sum(amount.cents for amount in amounts), sum(amount.exact for amount in amounts))

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.cents - other.cents, self.exact - other.exact)

    def __bool__(self) -> bool:
        return bool(self.exact)

    @property
    def usd(self) -> Decimal:
        return Decimal(self.cents).scaleb(-2)

    def __str__(self) -> str:
        if self.exact and not self.cents:
            return "<$0.01" if self.exact > 0 else "−<$0.01"
        return f"{'−' if self.cents < 0 else ''}${abs(self.usd):,}"


def exact_usd(nano: int | None) -> Decimal | None:
    return None if nano is None else Decimal(nano).scaleb(-9)


def split(parts: Sequence[int]) -> list[Amount]:
    """Parts that add up to their rounded sum."""
    return list(map(Amount, _apportion(parts, Amount.of(sum(parts)).cents, [0] * len(parts)), parts))


def split_table(columns: Sequence[Sequence[int]]) -> list[list[int]]:
    """The cents of each column, which add up to that column's part in a `split` of the column sums."""
    totals = split([sum(column) for column in columns])
    owed, cents = [0] * len(columns[0]), {}
    # What a row lost to rounding in one column counts for it in the next. The fullest has most room, so it comes last.
    for index in sorted(range(len(columns)), key=lambda index: sum(map(bool, columns[index]))):
        cents[index] = _apportion(columns[index], totals[index].cents, owed)
        owed = [
            debt + part - given * CENT for debt, part, given in zip(owed, columns[index], cents[index], strict=True)
        ]
    return [cents[index] for index in range(len(columns))]


def _apportion(parts: Sequence[int], total: int, owed: Sequence[int]) -> list[int]:
    cents = [part // CENT for part in parts]
    claims = {index: part % CENT + owed[index] for index, part in enumerate(parts) if part % CENT}
    for index in sorted(claims, key=claims.__getitem__, reverse=True)[: total - sum(cents)]:
        cents[index] += 1
    return cents
