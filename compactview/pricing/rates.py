"""List prices, from the data that ships with genai-prices and a few that it lacks. Nothing is fetched."""

from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from compactview.pricing.model_names import ModelName
from compactview.pricing.providers import listed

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


REGIONAL_FACTOR = 1.1
# Bedrock's regional endpoints cost more than its global ones for models from this version on.
_FIRST_WITH_REGIONAL_PRICE = (4, 5)
# Where these providers' lists lack a Claude model or this spelling of it, its price follows from Anthropic's own.
_FOLLOW_ANTHROPIC = ("anthropic", "aws", "azure", "google")
# Published prices that genai-prices does not have.
_SAME_PRICE_AS = {"claude-mythos-5": "claude-fable-5", "claude-mythos-5-1": "claude-fable-5-1"}
_FAST_RATES = dict.fromkeys(["claude-opus-4-6", "claude-opus-4-7"], Rates(30, 150, 3, 37.5, 60))


def list_rates(model: str, day: date, *, fast: bool = False, prompt: int = 0) -> Rates | None:
    """Return the list rates, or None if they are unknown. Some models charge more above a size of `prompt`."""
    return next((rates for start, rates in _tiers(model, day, fast) if prompt > start), None)


def long_prompt_start(model: str, day: date) -> int | None:
    """Return the prompt size above which the model charges more, or None if it has one set of rates."""
    return min((start for start, _ in _tiers(model, day, False) if start > 0), default=None)


def in_force_since(model: str, day: date) -> date | None:
    """Return when the price that applies on `day` began, or None if the list knows of no change before then."""
    known = _listing(model)[0]
    periods = known.prices if known and isinstance(known.prices, list) else []
    starts = (getattr(period.constraint, "start_date", None) for period in periods)
    return max((start for start in starts if start and start <= day), default=None)


def context_window(model: str) -> int | None:
    provider, name = listed(model)
    known = (provider in _FOLLOW_ANTHROPIC and _listing(f"anthropic/{name}")[0]) or _listing(model)[0]
    return known.context_window if known else None


def _listing(model: str) -> "tuple[ModelInfo | None, float]":
    """Return the model's entry in its provider's list, and the factor to apply to its prices."""
    provider, name = listed(model)
    known, claude = _find(name, provider), ModelName.parse(name)
    if known or claude is None:
        return known, 1
    if provider not in _FOLLOW_ANTHROPIC:
        return _find(claude.dotted, provider) or _find(f"anthropic/{claude.dotted}", provider), 1
    is_regional = provider == "aws" and "global." not in name and claude.version >= _FIRST_WITH_REGIONAL_PRICE
    return _find(_SAME_PRICE_AS.get(str(claude), str(claude)), "anthropic"), REGIONAL_FACTOR if is_regional else 1


@lru_cache(maxsize=1024)
def _find(model: str, provider: str) -> "ModelInfo | None":
    # Imported late: it takes longer to load than a small log takes to check.
    from genai_prices.data_snapshot import get_snapshot

    if not provider:
        return None
    try:
        found = get_snapshot().find_provider_model(model, None, provider, None)[1]
    except LookupError:
        return None
    # The list matches many names by their start, and would give a new version the price of an older one.
    asked, matched = ModelName.parse(model), ModelName.parse(found.id)
    return None if asked and matched and asked != matched else found


@lru_cache(maxsize=4096)
def _tiers(model: str, day: date, fast: bool) -> list[tuple[int, Rates]]:
    """Return each tier's rates with the prompt size above which they apply, the largest size first."""
    from genai_prices.types import TieredPrices

    known, factor = _listing(model)
    if known is None:
        return []
    noon = datetime.combine(day, time(12), UTC)
    in_force = known.get_prices(noon, {"speed": "fast"} if fast else None)
    if fast and in_force == known.get_prices(noon):
        # The list falls back on the standard prices where it has none for fast mode.
        is_published = listed(model).provider == "anthropic" and known.id in _FAST_RATES
        return [(-1, _FAST_RATES[known.id])] if is_published else []
    prices = [getattr(in_force, name) for name in _FIELDS]
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}

    def rate(price: object, start: int) -> float | None:
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return None if price is None else float(str(price))

    tiers = []
    for start in sorted(starts | {-1}, reverse=True):
        given, output, read, write, write_1h = (rate(price, start) for price in prices)
        if given is None or output is None:
            continue
        if "claude" in known.id:
            # Where the list has no cache rate, the API's standard multiples of the input rate apply.
            rates = Rates(given, output, read or given / 10, write or given * 1.25, write_1h or given * 2)
        else:
            # Other models' cached tokens cost the same as plain input, unless the list says otherwise.
            write = write or given
            rates = Rates(given, output, given if read is None else read, write, write_1h or write)
        tiers.append((start, rates.times(factor)))
    return tiers
