"""Lists the rates at which each model in the store is priced, for the Prices page."""

from datetime import date, datetime
from importlib.metadata import version
from typing import NamedTuple

from django.db.models import Count, Q

from compactview.pricing.rates import Rates, in_force_since, list_rates
from compactview.reports.selection import Selection
from compactview.store.derive.preferences import price_list
from compactview.store.models import OwnPrice

MAX_MODELS = 200
# Above any model's window, so that it falls in the dearest tier.
_LONG_PROMPT = 10**9


class ModelRates(NamedTuple):
    model: str
    calls: int
    unpriced_calls: int
    # The rates in force today, before any discount.
    rates: Rates | None
    long_prompt_rates: Rates | None
    source: str
    since: date | datetime | None
    own: OwnPrice | None
    # Whether it is a price of the team's own that applies to no recorded call.
    matches_nothing: bool


def list_source() -> str:
    return f"genai-prices {version('genai-prices')}"


def rates_in_use(selection: Selection, today: date) -> list[ModelRates]:
    """Return the rates of every model that was used or has a price of the team's own, with unpriced models first."""
    counts = (
        selection.iterations()
        .values("model")
        .annotate(calls=Count("call", distinct=True), unpriced=Count("call", Q(cost=None), distinct=True))
        .order_by("model")
    )
    used = {row["model"]: (row["calls"], row["unpriced"]) for row in counts[:MAX_MODELS]}
    own, prices = OwnPrice.objects.in_bulk(field_name="model"), price_list()
    matched, found = {name for model in used for name in (prices.entry_for(model), prices.priced_as(model))}, []
    for model in sorted(used.keys() | own.keys()):
        name, price = prices.priced_as(model), own.get(model)
        short, long = (list_rates(name, today, prompt=size) for size in (0, _LONG_PROMPT))
        source = f"as {name}" if name != model else list_source() if short else ""
        if name in prices.rates:
            short, long, source = prices.rates[name], None, source if name != model else "your own"
        since = price.updated_at if price else in_force_since(name, today)
        long = None if long == short else long
        unmatched = price is not None and model not in matched
        found.append(ModelRates(model, *used.get(model, (0, 0)), short, long, source, since, price, unmatched))
    return sorted(found, key=lambda row: row.rates is not None)
