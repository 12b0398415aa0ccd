"""List prices, from the data that ships with genai-prices. Nothing is fetched."""

from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_FIELDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float

    def times(self, factor: float) -> "Rates":
        return Rates(*(rate * factor for rate in self))


def list_rates(model: str, provider: str, day: date, *, fast: bool = False, prompt: int = 0) -> Rates | None:
    """Return the list rates, or None for an unknown model. Some models charge more above a size of `prompt`."""
    return next((rates for start, rates in _tiers(model, provider, day, fast) if prompt > start), None)


def in_force_since(model: str, provider: str, day: date) -> date | None:
    """Return when the price that applies on `day` began, or None if the list knows of no change before then."""
    known = _find(model, provider)
    periods = known.prices if known and isinstance(known.prices, list) else []
    starts = (getattr(period.constraint, "start_date", None) for period in periods)
    return max((start for start in starts if start and start <= day), default=None)


def context_window(model: str) -> int | None:
    known = _find(model, "anthropic") or _find(model, "aws")
    return known.context_window if known else None


@lru_cache(maxsize=1024)
def _find(model: str, provider: str) -> "ModelInfo | None":
    # Imported late: it takes longer to load than a small log takes to check.
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model.lower(), None, provider, None)[1]
    except LookupError:
        return None


@lru_cache(maxsize=4096)
def _tiers(model: str, provider: str, day: date, fast: bool) -> list[tuple[int, Rates]]:
    """Return each tier's rates with the prompt size above which they apply, the largest size first."""
    from genai_prices.types import TieredPrices

    known = _find(model, provider)
    if known is None:
        return []
    listed = known.get_prices(datetime.combine(day, time(12), UTC), {"speed": "fast"} if fast else None)
    prices = [getattr(listed, name) for name in _FIELDS]
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}

    def rate(price: object, start: int) -> float | None:
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return None if price is None else float(str(price))

    tiers = []
    for start in sorted(starts | {-1}, reverse=True):
        given, output, read, write, write_1h = (rate(price, start) for price in prices)
        if given is not None and output is not None:
            # Where the list has no cache rate, the API's standard multiples of the input rate apply.
            tiers.append(
                (start, Rates(given, output, read or given / 10, write or given * 1.25, write_1h or given * 2))
            )
    return tiers
