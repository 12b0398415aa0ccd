"""A call names its provider in its model, so that everything that is kept by model is kept by provider too."""


def with_provider(provider: str, model: str) -> str:
    """Returns the name for `Call.model`, given the provider and the model as a client or gateway spells them."""
    if not provider or not model:
        return model
    if provider != "openrouter":
        # OpenRouter alone has models whose names start with its own.
        model = model.removeprefix(f"{provider}/")
    return model if provider.lower() == "anthropic" and model.lower().startswith("claude") else f"{provider}/{model}"
