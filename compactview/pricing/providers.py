"""Tells who billed a call. Its model's name says so, as in `github-copilot/claude-sonnet-4.6`.

Claude from Anthropic itself has no provider in its name, and Bedrock's and Vertex's own ids need none.
"""

from functools import cache, lru_cache
from typing import NamedTuple

# How pi, OpenCode and LiteLLM spell the providers of genai-prices, with hyphens for underscores. Its own matching is
# by substring, which would take `google-vertex-anthropic`, or anyone's `anthropic-proxy`, for Anthropic.
_SPELLINGS = {
    "aws": "amazon-bedrock bedrock bedrock-converse bedrock-mantle",
    "azure": "azure-ai azure-anthropic azure-cognitive-services azure-openai azure-openai-responses",
    "cloudflare": "cloudflare-workers-ai",
    "cohere": "cohere-chat",
    "fireworks": "fireworks-ai",
    "github-copilot": "copilot github-copilot-enterprise",
    "google": "gemini google-antigravity google-gemini-cli google-vertex google-vertex-anthropic anthropic-vertex "
    "vertex vertex-ai vertex-ai-beta",
    "minimax": "minimax-coding-plan",
    "mistral": "codestral mistralai",
    "moonshotai": "moonshot",
    "novita": "novita-ai",
    "openai": "chatgpt openai-codex text-completion-openai",
    "together": "together-ai togetherai",
    "x-ai": "xai",
    "zai": "z-ai zai-coding-plan",
    "zhipuai": "zhipuai-coding-plan",
}
_IDS = {spelling: provider for provider, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# These pass a call on to the provider that the rest of the name gives.
_RELAYS = ("litellm", "litellm-proxy")


class Listed(NamedTuple):
    # The provider's id in genai-prices, or "" if it is not there.
    provider: str
    name: str


@lru_cache(maxsize=1024)
def listed(model: str) -> Listed:
    """Return the provider that a model's name states or implies, and the name that the model has there."""
    model = model.lower()
    prefix, slash, name = model.partition("/")
    if not slash:
        return Listed(_implied_provider(model), model)
    prefix = prefix.replace("_", "-")
    if prefix in _RELAYS and "/" in name:
        return listed(name)
    provider = "aws" if prefix.startswith("arn:aws") else "google" if prefix == "projects" else _IDS.get(prefix, prefix)
    if provider in ("aws", "google"):
        # A route, a region or the path of a resource may come before the model.
        name = name.rpartition("/")[2]
    return Listed(provider if provider in _provider_ids() else "", name)


def is_other_model(model: str) -> bool:
    """Whether the model is known not to be Claude. A name that says nothing, such as a gateway's alias, may be."""
    return "claude" not in model.lower() and ("/" in model or bool(listed(model).provider))


def _implied_provider(model: str) -> str:
    if "anthropic." in model:
        return "aws"
    if "@" in model:
        return "google"
    if ":" in model:
        # A tag, as in `deepseek-r1:8b`, marks a model that runs on the user's own machine.
        return ""
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider(model, None, None).id
    except LookupError:
        return ""


@cache
def _provider_ids() -> frozenset[str]:
    from genai_prices.data_snapshot import get_snapshot

    return frozenset(provider.id for provider in get_snapshot().providers)
