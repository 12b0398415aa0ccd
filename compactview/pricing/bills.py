"""The bill of one call: a charge for each usage iteration, at its own model's rates."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.usage import REPLY_TYPES, Iteration, Tokens, Usage
from compactview.history.values import as_dict, as_text
from compactview.pricing.price_lists import LIST_PRICES, PriceList
from compactview.pricing.providers import listed
from compactview.pricing.rates import REGIONAL_FACTOR, Rates, list_rates

# The price of one web search, in nano-dollars.
WEB_SEARCH = 10_000_000
BATCH_FACTOR = 0.5
BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_REGIONAL_VERTEX = re.compile(r"/locations/(?!global/)[^/]+/.*/models/claude-(?!3|\w+-4(?:-[01])?[@:])")


class Cost(NamedTuple):
    """The cost of one usage iteration by token type, in nano-dollars."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    searches: int = 0

    @classmethod
    def of(cls, tokens: Tokens, rates: Rates, searches: float = 0) -> "Cost":
        short_lived = tokens.cache_write - tokens.cache_write_1h
        # A dollar per million tokens is a thousand nano-dollars a token.
        return cls(
            round(1000 * tokens.input * rates.input),
            round(1000 * tokens.output * rates.output),
            round(1000 * tokens.cache_read * rates.cache_read),
            round(1000 * (short_lived * rates.cache_write + tokens.cache_write_1h * rates.cache_write_1h)),
            round(searches * WEB_SEARCH),
        )


class Charge(NamedTuple):
    type: str
    model: str
    tokens: Tokens
    rates: Rates | None
    cost: Cost | None

    @property
    def total(self) -> int | None:
        return None if self.cost is None else sum(self.cost)


@dataclass(frozen=True, slots=True)
class Bill:
    prices: PriceList
    charges: tuple[Charge, ...] = ()
    total: int | None = None
    # What a tool that ignores `usage.iterations` would show.
    top_level: int | None = None

    @property
    def unpriced(self) -> bool:
        return bool(self.charges) and self.total is None


def bill(call: Call, prices: PriceList = LIST_PRICES) -> Bill:
    usage = call.usage
    if usage is None:
        return Bill(prices, total=0, top_level=0) if call.error and call.error.is_free else Bill(prices)
    if usage.is_blank:
        return Bill(prices)
    free = _free_refusals(call, usage)
    last = len(usage.iterations) - 1
    charges = [
        _charge(call, prices, entry, usage.web_searches if index == last else 0, index in free)
        for index, entry in enumerate(usage.iterations)
    ]
    if any(charge.cost is None for charge in charges):
        # If one iteration has no price, the whole call is unpriced. A partial sum would be mistaken for its cost.
        return Bill(prices, tuple(charge._replace(cost=None) for charge in charges))
    total = sum(charge.total or 0 for charge in charges)
    if not last and charges[0].tokens == usage.top_level:
        return Bill(prices, tuple(charges), total, total)
    top_level = _charge(call, prices, Iteration("message", "", usage.top_level), usage.web_searches, last in free)
    return Bill(prices, tuple(charges), total, top_level.total or 0)


def rates_for(call: Call, prices: PriceList, prompt: int, model: str = "") -> Rates | None:
    """Return the rates for this call's provider, date, tier, speed and region, or None if the model has no price."""
    usage = call.usage
    model = _listed_as(call, prices, _model_of(call, model))
    day = (call.started_at or datetime.now(UTC)).date()
    # The response says which speed was used. Gateways drop that field, and then the request decides.
    speed = (usage.speed if usage else "") or as_text(call.parameters.get("speed")) or "standard"
    rates = prices.rates.get(model)
    if rates is None and speed in ("standard", "fast"):
        rates = list_rates(model, day, fast=speed == "fast", prompt=prompt)
    if rates and prices.factor != 1:
        rates = rates.times(prices.factor)
    if rates and usage and usage.service_tier == "batch":
        rates = rates.times(BATCH_FACTOR)
    if rates and ((usage and usage.inference_geo == "us") or _REGIONAL_VERTEX.search(call.url)):
        rates = rates.times(REGIONAL_FACTOR)
    return rates


def _model_of(call: Call, model: str) -> str:
    """Return an iteration's model. It is billed by the call's provider, although its own name does not say so."""
    provider, slash, _ = call.model.partition("/")
    return f"{provider}/{model}" if slash and model and "/" not in model else model or call.model


def _listed_as(call: Call, prices: PriceList, model: str) -> str:
    """Return the name under which to look up the price."""
    if prices.entry_for(model):
        return prices.priced_as(model)
    asked = as_text(call.parameters.get("model"))
    provider = listed(asked).provider
    if "/" in model or listed(model).provider != "anthropic" or provider not in ("aws", "google"):
        return model
    if provider == "google":
        return f"google/{model}"
    # Only the requested id tells a global endpoint from a regional one.
    if "anthropic." not in asked:
        return model
    return asked if model == call.model else asked.partition("anthropic.")[0] + "anthropic." + model


def _charge(call: Call, prices: PriceList, entry: Iteration, searches: int, free: bool) -> Charge:
    rates = rates_for(call, prices, entry.tokens.prompt, entry.model)
    cost = None if rates is None else Cost() if free else Cost.of(entry.tokens, rates, searches * prices.factor)
    return Charge(entry.type, _model_of(call, entry.model), entry.tokens, rates, cost)


def _free_refusals(call: Call, usage: Usage) -> set[int]:
    """Return the indexes of the iterations that were refused before any output, in a category that is not billed."""
    blocks = call.reply.blocks if call.reply else []
    declined = [as_dict(block.get("trigger")) for block in blocks if block.get("type") == "fallback"]
    refused = call.stop_reason == "refusal"
    if not declined and not refused:
        return set()
    attempts = [index for index, entry in enumerate(usage.iterations) if entry.type in REPLY_TYPES]
    details = dict(zip(attempts[:-1], declined, strict=False))
    if refused and attempts:
        details[attempts[-1]] = as_dict(call.response.get("stop_details"))
    return {
        index
        for index, detail in details.items()
        if not usage.iterations[index].tokens.output and detail.get("category") not in BILLED_REFUSALS
    }
