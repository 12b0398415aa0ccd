"""Rounds amounts to whole cents so that the parts still add up to their rounded total."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from compactview.pricing.money import NANO

CENT = NANO // 100


class Amount(NamedTuple):
    """An amount as it is shown, in cents, together with its exact value in nano-dollars."""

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
    """Round each part up or down, so that together they equal their sum rounded to the nearest cent."""
    return list(map(Amount, _apportion(parts, Amount.of(sum(parts)).cents, [0] * len(parts)), parts))


def split_table(columns: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return the cents of every cell, by column. Each column adds up to what `split` gives for its sum."""
    totals = split([sum(column) for column in columns])
    owed, cents = [0] * len(columns[0]), {}
    # What a row loses to rounding in one column is made up in the next. The column with the most non-zero cells has
    # the most freedom to do that, so it is rounded last.
    for index in sorted(range(len(columns)), key=lambda index: sum(map(bool, columns[index]))):
        cents[index] = _apportion(columns[index], totals[index].cents, owed)
        owed = [
            debt + part - given * CENT for debt, part, given in zip(owed, columns[index], cents[index], strict=True)
        ]
    return [cents[index] for index in range(len(columns))]


def _apportion(parts: Sequence[int], total: int, owed: Sequence[int]) -> list[int]:
    """Round every part down, and give the cents left of `total` to those with the largest remainder plus `owed`."""
    cents = [part // CENT for part in parts]
    claims = {index: part % CENT + owed[index] for index, part in enumerate(parts) if part % CENT}
    for index in sorted(claims, key=claims.__getitem__, reverse=True)[: total - sum(cents)]:
        cents[index] += 1
    return cents
