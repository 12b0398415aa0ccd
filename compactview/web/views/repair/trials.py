"""The pages for trials, which ask the API for a compaction's summary again with other settings."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from compactview.analysis.compactions.stop_reasons import Explanation
from compactview.history.text import clean, one_line
from compactview.history.values import public_id
from compactview.jobs import trials as running
from compactview.repair.trials.api import KEY_VARIABLE, Api, Unavailable
from compactview.repair.trials.failures import INTERRUPTED, explain_error, explain_stop
from compactview.repair.trials.requests import CannotTry, Choices, fingerprint
from compactview.reports.conversations.originals import entries_at
from compactview.reports.repair.compactions import (
    ReanalysedCompaction,
    suggest_for_project,
    total_trial_cost,
    trials_in,
)
from compactview.store.models import Compaction, Trial
from compactview.web import downloads
from compactview.web.display.markup import markdown, request_outline
from compactview.web.display.messages import MAX_MARKDOWN
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.lookups import find_summary_attempt
from compactview.web.views.repair import replays
from compactview.web.views.repair.trial_forms import ModelPicker, TrialForm, known_models, new_nonce, offered_models

ROWS_PER_PAGE = 10


def _trials_of(found: Compaction) -> QuerySet[Trial]:
    return found.conversation.project.trial_set.filter(compaction=found.pk).order_by("-started_at", "pk")


def _failure(error: Unavailable) -> dict[str, Any]:
    return {"models_error": one_line(error.error.message, 300), "models_failure": explain_error(error.error)}


@require_http_methods(["GET", "POST"])
def try_again(request: HttpRequest, id: str) -> HttpResponse:
    found, api = find_summary_attempt(id), Api.from_environment()
    context: dict[str, Any] = {
        "compaction": found,
        "conversation": found.conversation,
        "page": page_of(request, _trials_of(found).defer("instructions", "summary")),
        "key_variable": KEY_VARIABLE,
    }
    try:
        if api and replays.is_put_off(request, found.conversation):
            context["is_replaying"] = True
        elif api and (response := _handle_form(request, api, ReanalysedCompaction(found), context)):
            return response
    except CannotTry as error:
        context["obstacle"] = str(error)
    return render(request, "repair/try_again.html", context)


def _handle_form(
    request: HttpRequest, api: Api, reanalysed: ReanalysedCompaction, context: dict[str, Any]
) -> HttpResponse | None:
    """Return the response to a download or a started trial. Otherwise add the form and preview to `context`."""
    builder, start = reanalysed.builder, _starting_point(request, reanalysed)
    data, models = request.POST if request.method == "POST" else None, known_models(api)
    if data is not None:
        try:
            models = offered_models(api)
        except Unavailable as error:
            start = start._replace(model=data.get("model", ""))
            context |= _failure(error)
    context["form"] = form = TrialForm(builder, models, start, data)
    context["asks_for_models"] = models is None and data is None
    if data is None or not form.is_valid() or models is None:
        return None
    choices, asked = form.choices, form.cleaned_data
    outgoing = builder.request(choices)
    if "download" in data:
        return downloads.api_request(outgoing, f"trial-{reanalysed.stored.id}.json")
    # A trial costs money, so only the previewed request is sent. Its id comes from the nonce, so a form that is
    # submitted twice starts one trial.
    if "send" in data and asked["nonce"] and asked["previewed"] == fingerprint(outgoing):
        trial = Trial(
            id=public_id(reanalysed.stored.id, asked["nonce"], asked["previewed"]),
            project=reanalysed.stored.conversation.project,
            compaction_id=reanalysed.stored.id,
            call_id=reanalysed.stored.call_id,
            fingerprint=asked["previewed"],
            **choices._asdict(),
        )
        try:
            return redirect(running.start(trial, partial(api.summarise, *outgoing)))
        except running.CannotStart as error:
            context["held_back"] = str(error)
    elif "send" in data:
        context["held_back"] = "Nothing was sent, because the request has changed since its preview. Here it is now."
    quote, window = (
        builder.estimate_cost(choices, reanalysed.preferences.prices),
        form.models[choices.model].max_input_tokens,
    )
    context["preview"] = {
        "choices": choices,
        "host": api.host,
        "sent": len(outgoing.body["messages"]),
        "kept": len(builder.history) - choices.cut,
        "quote": quote,
        "window": window if window and quote.input > window else None,
        "differences": builder.differences(choices),
        "outline": request_outline(outgoing),
        "fingerprint": fingerprint(outgoing),
        "nonce": new_nonce(),
    }
    return None


def _starting_point(request: HttpRequest, reanalysed: ReanalysedCompaction) -> Choices:
    """Return the form's initial choices.

    The query's `like` can name an earlier trial, `recorded` or `project`. Without it they are the suggested ones.
    """
    like, project = request.GET.get("like", ""), reanalysed.stored.conversation.project
    if like and (earlier := _trials_of(reanalysed.stored).filter(pk=one_line(like)).first()):
        return Choices(*(getattr(earlier, name) for name in Choices._fields))
    if like == "recorded":
        start = reanalysed.builder.as_recorded
    elif like == "project":
        suggestion = suggest_for_project(filters(request, SelectionForm).selection, project).suggestion
        start = reanalysed.builder.as_recorded._replace(instructions=suggestion.text)
    elif reanalysed.correction:
        start = reanalysed.correction.choices
    else:
        start = reanalysed.builder.as_recorded._replace(instructions=reanalysed.suggestion.text)
    # The samples' signatures are made up and the API would reject them, so their summaries are sent as text.
    return start._replace(summary_as_text=start.summary_as_text or reanalysed.stored.conversation.is_sample)


@require_safe
def models(request: HttpRequest, id: str) -> HttpResponse:
    """Render the menu of models. The form loads it separately, so that a slow API does not delay the page."""
    found, wanted = find_summary_attempt(id), request.GET.get("model", "")
    offered, context = None, {}
    try:
        offered = offered_models(api) if (api := Api.from_environment()) else None
    except Unavailable as error:
        context = _failure(error)
    return render(
        request, "repair/partials/models.html", context | {"compaction": found, "form": ModelPicker(offered, wanted)}
    )


@require_safe
def trial(request: HttpRequest, id: str, trial: str) -> HttpResponse:
    found = find_summary_attempt(id)
    tried = get_object_or_404(_trials_of(found), pk=trial)
    context: dict[str, Any] = {"compaction": found, "conversation": found.conversation, "trial": tried}
    context["failure"] = _explanation(tried)
    if tried.summary:
        context["new_summary"] = _prose(tried.summary)
        try:
            if replays.is_put_off(request, found.conversation):
                context["is_replaying"] = True
            else:
                context |= _comparison_context(request, ReanalysedCompaction(found), tried)
        except CannotTry as error:
            context["obstacle"] = str(error)
    return render(request, "repair/trial.html", context)


def _comparison_context(request: HttpRequest, reanalysed: ReanalysedCompaction, tried: Trial) -> dict[str, Any]:
    old, comparison = reanalysed.compaction.summary, reanalysed.compared_with(tried)
    page = page_of(request, comparison.rows, ROWS_PER_PAGE)
    entries = entries_at(reanalysed.stored.conversation, (row.position for row in page))
    return {
        "old_summary": _prose(old.message.text) if old else None,
        "recorded_cut": reanalysed.builder.recorded_cut,
        "comparison": comparison,
        "page": page,
        "rows": [(row, entries.get(row.position)) for row in page],
    }


def _prose(text: str) -> dict[str, Any]:
    return {"html": markdown(text[:MAX_MARKDOWN]), "rest": clean(text[MAX_MARKDOWN:]), "size": len(text)}


def _explanation(tried: Trial) -> Explanation | None:
    if tried.state in ("running", "ok"):
        return None
    if tried.state == "interrupted":
        return INTERRUPTED
    return explain_stop(tried.stop_reason) if tried.state == "no-summary" else explain_error(tried.error)


@require_safe
def progress(request: HttpRequest, id: str, trial: str) -> HttpResponse:
    tried = get_object_or_404(_trials_of(find_summary_attempt(id)), pk=trial)
    if tried.state != "running":
        return HttpResponseClientRefresh()
    return HttpResponse(f"{tried.seconds} s")


@require_safe
def costs(request: HttpRequest) -> HttpResponse:
    selection = filters(request, SelectionForm).selection
    listed = trials_in(selection)
    page = page_of(request, listed.select_related("project").defer("instructions", "summary"))
    rows = [(each, selection.may_read(each.project_id)) for each in page]
    return render(request, "repair/trial_costs.html", {"page": page, "rows": rows, "spent": total_trial_cost(listed)})
