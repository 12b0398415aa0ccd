"""A team's own prices, which take precedence over the list prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from compactview.pricing.rates import Rates


@dataclass(frozen=True)
class PriceList:
    # Both are keyed by the model's name as it is recorded. An alias names another model whose price applies.
    rates: Mapping[str, Rates] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    # What is left to pay after the discount: 0.9 for ten percent off.
    factor: float = 1

    def priced_as(self, model: str) -> str:
        return self.aliases.get(model, model)


LIST_PRICES = PriceList()
