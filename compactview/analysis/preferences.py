"""What people have set that changes a project's analysis. `check` runs with none of it."""

from dataclasses import dataclass

from compactview.pricing.price_lists import LIST_PRICES, PriceList


@dataclass(frozen=True)
class Preferences:
    # Phrases that must survive every compaction.
    pins: tuple[str, ...] = ()
    prices: PriceList = LIST_PRICES
    # The store sets this for a first analysis, so that the model that judges statements delays no other result.
    defers_statements: bool = False
    # Resume and trials need the history and the client's mistakes, but not the causes of cost or findings of loss.
    only_history: bool = False


NO_PREFERENCES = Preferences()
