"""The form that sets up a trial."""

import re
import secrets
from typing import Any, cast

from django import forms
from django.core.cache import cache

from compactview.analysis.rules.conflicting_parameters import MAX_INSTRUCTIONS
from compactview.history.content import full_text
from compactview.history.text import one_line
from compactview.history.values import public_id
from compactview.repair.trials.api import Api, Model
from compactview.repair.trials.requests import Choices, TrialBuilder
from compactview.web.display.messages import speaker
from compactview.web.fields import TextField

MODELS_FRESH_SECONDS = 600
MAX_CUTS_OFFERED = 200
MAX_TOKENS = 1_000_000


def known_models(api: Api) -> list[Model] | None:
    """Return the cached list of models, or None if there is none. This never calls the API."""
    known: list[Model] | None = cache.get(_cache_key(api))
    return known


def offered_models(api: Api) -> list[Model]:
    """Return the models that can compact, from the cache or the API. Raise `Unavailable` if the API fails."""
    models = known_models(api)
    if models is None:
        models = api.models()
        cache.set(_cache_key(api), models, MODELS_FRESH_SECONDS)
    return models


def _cache_key(api: Api) -> str:
    return f"models:{public_id(api.url)}"


class ModelPicker(forms.Form):
    """The menu of models. While `models` is None, it offers only the wanted one."""

    model = forms.ChoiceField(error_messages={"invalid_choice": "The API does not offer compaction for this model."})

    def __init__(self, models: list[Model] | None, wanted: str, data: Any = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)
        self.models = {model.id: model for model in models or ()}
        names = [one_line(wanted)] if models is None else list(self.models)
        self._offer("model", [(name, name) for name in names])
        # A recording may hold an alias of the dated name that the API lists, or a cloud's spelling of it.
        alike = (name for name in names if re.sub(r"-\d{8}$", "", name) == _plain_name(wanted))
        self.initial["model"] = wanted if wanted in names else next(alike, "")
        self.lacks_wanted = not self.initial["model"]

    def _offer(self, field: str, choices: list[tuple[Any, str]]) -> None:
        cast(forms.ChoiceField, self.fields[field]).choices = choices


def _plain_name(model: str) -> str:
    """Return a model's name without its date and without a cloud provider's prefix or version."""
    return re.sub(r"^.*anthropic\.|[-@]\d{8}.*$|-v\d+(:\d+)?$", "", model)


class TrialForm(ModelPicker):
    max_tokens = forms.IntegerField(label="max_tokens", min_value=1, max_value=MAX_TOKENS)
    cut = forms.TypedChoiceField(
        label="Summarise up to", coerce=int, error_messages={"invalid_choice": "The history cannot be cut there."}
    )
    summary_as_text = forms.BooleanField(label="Send the earlier summary as plain text, not as a block", required=False)
    instructions = TextField(required=False, max_length=MAX_INSTRUCTIONS, widget=forms.Textarea({"rows": 18}))
    # The fingerprint of the previewed request, and a nonce, so that submitting twice pays for only one trial.
    previewed = forms.CharField(required=False)
    nonce = forms.RegexField(r"^[0-9a-f]{32}$", required=False)

    def __init__(self, builder: TrialBuilder, models: list[Model] | None, start: Choices, data: Any = None) -> None:
        super().__init__(models, start.model, data, initial=start._asdict())
        offered = sorted({*builder.cuts[-MAX_CUTS_OFFERED:], *({start.cut, builder.as_recorded.cut} & {*builder.cuts})})
        self._offer("cut", [(cut, _cut_label(builder, cut)) for cut in reversed(offered)])
        # With `maxlength`, a browser would silently truncate pasted text.
        del self.fields["instructions"].widget.attrs["maxlength"]
        if not builder.opens_with_signed_block:
            del self.fields["summary_as_text"]

    def clean_max_tokens(self) -> int:
        model, asked = self.models.get(self.cleaned_data.get("model", "")), int(self.cleaned_data["max_tokens"])
        if model and model.max_tokens and asked > model.max_tokens:
            raise forms.ValidationError(f"This model writes at most {model.max_tokens:,} tokens.")
        return asked

    @property
    def choices(self) -> Choices:
        return Choices(**{name: value for name, value in self.cleaned_data.items() if name in Choices._fields})


def new_nonce() -> str:
    return secrets.token_hex(16)


def _cut_label(builder: TrialBuilder, cut: int) -> str:
    entry, kept = builder.history[cut - 1], len(builder.history) - cut
    recorded = " (as recorded)" if cut == builder.recorded_cut else ""
    start = one_line(full_text(entry.message), 50)
    return f"#{entry.origin}, keeping {kept}{recorded} · {speaker(entry.message.voice)}: {start}"
