import pytest

from compactview.pricing.bills import bill
from compactview.pricing.money import dollars, to_usd
from tests.sources.logs import RECORD, REQUEST, RESPONSE, call, wrapped

# $0.004 and $0.020 on Opus 5.5.
PLAIN = {"input_tokens": 1000, "output_tokens": 1000}
DECLINED = {"input_tokens": 1000, "output_tokens": 0}


def billed(usage, model="claude-opus-5-5", url=None, **response):
    request, response = {"messages": REQUEST["messages"]}, RESPONSE | {"model": model, "usage": usage} | response
    record = wrapped(url, request=request, response=response) if url else {"response": response}
    return bill(call(record | {"started_at": "2026-12-01T09:00:00Z"}))


def usd(*arguments, **options):
    return to_usd(billed(*arguments, **options).total)


def test_a_compaction_is_billed_beside_the_reply():
    summary = {"type": "compaction", "input_tokens": 2000, "cache_read_input_tokens": 150_000, "output_tokens": 3000}
    reply = {"input_tokens": 500, "cache_creation_input_tokens": 4000, "output_tokens": 800}
    found = billed(reply | {"iterations": [summary, reply | {"type": "message"}]})
    assert [to_usd(charge.total) for charge in found.charges] == [0.098, 0.038]
    assert (to_usd(found.total), to_usd(found.top_level)) == (0.136, 0.038)


@pytest.mark.parametrize(
    ("extra", "cost"),
    [
        ({}, 0.024),
        ({"service_tier": "batch"}, 0.012),
        ({"speed": "fast"}, 0.048),
        ({"inference_geo": "us"}, 0.0264),
        ({"service_tier": "batch", "server_tool_use": {"web_search_requests": 2}}, 0.032),
        ({"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}, 0.042),
    ],
)
def test_tier_speed_region_searches_and_cache_life_change_the_price(extra, cost):
    assert usd(PLAIN | extra) == cost


@pytest.mark.parametrize(("cached", "cost"), [(99_000, 0.00159), (100_000, 0.008)])
def test_a_long_prompt_counts_cached_tokens_towards_the_dearer_tier(cached, cost):
    assert usd(PLAIN | {"cache_read_input_tokens": cached}, "claude-haiku-5-5") == cost


@pytest.mark.parametrize(
    ("path", "cost"),
    [
        ("/model/global.anthropic.claude-opus-5-5/invoke", 0.024),
        ("/model/us.anthropic.claude-opus-5-5/invoke", 0.0264),
        ("/v1/locations/global/publishers/anthropic/models/claude-opus-5-5:rawPredict", 0.024),
        ("/v1/locations/us-east5/publishers/anthropic/models/claude-opus-5-5:rawPredict", 0.0264),
    ],
)
def test_regional_cloud_endpoints_cost_a_tenth_more(path, cost):
    assert usd(PLAIN, url=f"https://cloud.example{path}") == cost


@pytest.mark.parametrize(
    ("usage", "category", "cost"), [(DECLINED, "cyber", 0), (DECLINED, "bio", 0.004), (PLAIN, "cyber", 0.024)]
)
def test_a_refusal_before_any_output_is_free_in_most_categories(usage, category, cost):
    assert usd(usage, stop_reason="refusal", stop_details={"category": category}) == cost


@pytest.mark.parametrize(("category", "cost"), [("cyber", 0.012), ("bio", 0.016)])
def test_each_attempt_of_a_fallback_is_billed_at_its_own_model(category, cost):
    attempts = [
        DECLINED | {"type": "message", "model": "claude-opus-5-5"},
        PLAIN | {"type": "fallback_message", "model": "claude-sonnet-5-5"},
    ]
    content = [{"type": "fallback", "trigger": {"category": category}}]
    assert usd(PLAIN | {"iterations": attempts}, "claude-sonnet-5-5", content=content) == cost


def test_a_model_without_a_price_leaves_the_whole_call_unpriced():
    advised = PLAIN | {"iterations": [PLAIN, PLAIN | {"type": "advisor_message", "model": "claude-unheard-of"}]}
    for found in (billed(PLAIN, "claude-unheard-of"), billed(PLAIN, ""), billed(advised)):
        assert (found.unpriced, found.total, found.top_level) == (True, None, None)


def test_a_rejected_call_is_free_and_an_unanswered_one_unknown():
    assert bill(call(RECORD | {"status": 529, "response": None})).total == 0
    assert bill(call(REQUEST)).total is None


@pytest.mark.parametrize(
    ("nano", "text"),
    [(None, "unknown"), (0, "$0.00"), (1, "under $0.0001"), (136 * 10**6, "$0.14"), (-1234 * 10**9, "−$1,234.00")],
)
def test_small_and_unknown_amounts_never_read_as_free(nano, text):
    assert dollars(nano) == text


@pytest.mark.parametrize(
    ("model", "speed", "cost"),
    [
        ("claude-opus-4-6", "fast", 0.18),
        ("claude-opus-4-7-20260416", "fast", 0.18),
        ("claude-sonnet-4-6", "fast", None),
        ("us.anthropic.claude-opus-5-5", "fast", None),
        ("claude-opus-5-5", "faster", None),
        ("claude-opus-5-5[1m]", "standard", 0.024),
        ("claude-mythos-5", "standard", 0.06),
        ("claude-mythos-5-1-20260901", "standard", 0.06),
        ("global.anthropic.claude-mythos-5-1-v1:0", "standard", 0.06),
        ("claude-mythos-preview", "standard", None),
        ("anthropic.claude-haiku-4-5", "standard", 0.0066),
        ("eu.anthropic.claude-haiku-4-5-v1:0", "standard", 0.0066),
        ("global.anthropic.claude-haiku-4-5", "standard", 0.006),
        ("claude-sonnet-5@20260630", "standard", 0.012),
        ("claude-opus-4-9", "standard", None),
        ("claude-opus-4-9@20270101", "standard", None),
        ("us.anthropic.claude-sonnet-5-9-v1:0", "standard", None),
    ],
)
def test_a_model_has_its_own_rate_in_every_spelling_and_never_borrows_one(model, speed, cost):
    assert usd(PLAIN | {"speed": speed}, model) == cost


@pytest.mark.parametrize(("reported", "cost"), [({}, 0.048), ({"speed": "standard"}, 0.024)])
def test_the_requested_speed_counts_only_where_the_response_names_none(reported, cost):
    record = {"request": REQUEST | {"speed": "fast"}, "response": RESPONSE | {"usage": PLAIN | reported}}
    assert to_usd(bill(call(record | {"started_at": "2026-12-01T09:00:00Z"})).total) == cost
