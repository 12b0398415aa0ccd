from datetime import date

import pytest

from compactview.history.model_names import with_provider
from compactview.pricing.providers import is_other_model
from compactview.pricing.rates import Rates, list_rates
from tests.builders import Client, codes, reviews, usage
from tests.pricing.test_bills import PLAIN, billed

DAY = date(2026, 11, 1)


@pytest.mark.parametrize(
    ("provider", "model", "rate"),
    [
        ("anthropic", "claude-sonnet-4-6", 3),
        ("anthropic", "anthropic/claude-sonnet-4-6", 3),
        ("github-copilot", "claude-sonnet-4.6", 3),
        ("github_copilot", "claude-sonnet-4-6", 3),
        ("openrouter", "anthropic/claude-sonnet-4.6", 3),
        ("openrouter", "anthropic/claude-sonnet-4-6", 3),
        ("amazon-bedrock", "global.anthropic.claude-sonnet-4-6", 3),
        ("bedrock", "bedrock/converse/us.anthropic.claude-sonnet-4-6", 3.3),
        ("", "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6", 3.3),
        ("google-vertex-anthropic", "claude-sonnet-4-6@default", 3),
        ("vertex_ai", "gemini-2.5-pro", 1.25),
        ("azure_ai", "claude-sonnet-4-6", 3),
        ("azure-openai-responses", "gpt-5.2", 1.75),
        ("openai-codex", "gpt-5.2", 1.75),
        ("litellm", "openai/gpt-5.2", 1.75),
        ("", "gpt-5.2", 1.75),
        ("anthropic-proxy", "claude-sonnet-4-6", None),
        ("litellm", "claude-sonnet-4-6", None),
        ("groq", "claude-sonnet-4-6", None),
        ("github-copilot", "claude-sonnet-4.9", None),
        ("anthropic", "gpt-5.2", None),
        ("ollama", "deepseek-r1", None),
        ("", "deepseek-r1:8b", None),
        ("openrouter", "qwen/qwen3-coder:free", None),
        ("openai", "", None),
    ],
)
def test_a_model_is_priced_by_its_provider_or_not_at_all(provider, model, rate):
    rates = list_rates(with_provider(provider, model), DAY)
    assert (rates and round(rates.input, 4)) == rate


def test_claude_from_anthropic_keeps_its_plain_name():
    assert with_provider("anthropic", "anthropic/claude-sonnet-4-6") == "claude-sonnet-4-6"


def test_other_models_do_not_get_the_cache_rates_of_claude():
    assert list_rates("openai/gpt-4", DAY) == Rates(30, 60, 30, 30, 30)
    assert list_rates("openai/gpt-5.2", DAY) == Rates(1.75, 14, 0.175, 1.75, 1.75)


def test_an_iteration_is_billed_by_the_provider_of_its_call():
    found = billed(PLAIN | {"iterations": [PLAIN | {"model": "claude-opus-5-5"}]}, "relay/claude-opus-5-5")
    assert (found.unpriced, found.charges[0].model) == (True, "relay/claude-opus-5-5")


def test_a_name_that_says_nothing_may_be_claude():
    names = ["gpt-5.2", "ollama/qwen3", "github-copilot/claude-sonnet-4.6", "team-default"]
    assert [is_other_model(name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(("model", "blamed"), [("github-copilot/claude-sonnet-4.6", True), ("openai/gpt-5.6", False)])
def test_only_the_cache_of_claude_is_said_to_have_been_missed(model, blamed):
    client = Client()
    for _ in range(2):
        client.talk(1, used=usage(0, 100, cache_write=100_000))
    client.compact(context=100_000)
    for record in client.records:
        record["request"]["model"] = record["response"]["model"] = model
    conversation = reviews(client.records)[0].conversation
    causes = conversation.causes.of(conversation.steps[1])[0].causes
    assert (causes.cache_broken > 0, "compaction-cache-miss" in codes(client.records)) == (blamed, blamed)
    assert sum(causes) == conversation.steps[1].bill.total
