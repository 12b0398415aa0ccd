"""A team's own prices, which take precedence over the list prices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from compactview.pricing.rates import Rates

_DATE = re.compile(r"[-@]\d{8}$")


@dataclass(frozen=True)
class PriceList:
    # Both are keyed by a model's name, with or without its date. An alias names another model whose price applies.
    rates: Mapping[str, Rates] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    # What is left to pay after the discount: 0.9 for ten percent off.
    factor: float = 1

    def entry_for(self, model: str) -> str | None:
        """Return the name under which the model has rates or an alias here: its own, or else that without its date."""
        names = (model, _DATE.sub("", model))
        return next((name for name in names if name in self.rates or name in self.aliases), None)

    def priced_as(self, model: str) -> str:
        entry = self.entry_for(model) or model
        name = self.aliases.get(entry, entry)
        target = self.entry_for(name)
        return target if target and target in self.rates else name


LIST_PRICES = PriceList()
