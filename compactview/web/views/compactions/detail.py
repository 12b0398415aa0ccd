"""The Compaction page, which shows the messages before and after a compaction side by side."""

from itertools import chain
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from compactview.analysis.compactions.blocks import Difference, differences
from compactview.analysis.rules import block_altered
from compactview.history.text import clean
from compactview.reports.compactions.comparison import Comparison, Fate, Marked, compare
from compactview.reports.conversations.originals import entries_at
from compactview.store.models import Compaction, Finding
from compactview.store.models.triage import WORST_FIRST_IN_ORDER
from compactview.web.display import folding
from compactview.web.display.evidence import with_evidence
from compactview.web.display.messages import DisplayedMessage, load_for_display
from compactview.web.filters import filters
from compactview.web.views.search.phrase import traced_phrase

NEXT_MESSAGES = 8
VIEW_NAMES = {"key": "Key", "lost": "Lost", "user": "User", "all": "All"}


class PaneForm(forms.Form):
    show = forms.ChoiceField(required=False, choices=VIEW_NAMES)


class LinesForm(forms.Form):
    show = forms.ChoiceField(required=False, choices={name: name for name in folding.LINE_FILTERS})
    side = forms.ChoiceField(choices={"before": "before", "after": "after"})
    start = forms.IntegerField(min_value=0)
    stop = forms.IntegerField(min_value=0)


def _find(id: str) -> Compaction:
    return get_object_or_404(
        Compaction.objects.select_related("conversation__project", "call", "paid_by", "next_call", "payoff"), pk=id
    )


def _findings(found: Compaction) -> list[Finding]:
    return list(found.finding_set.with_status().select_related("call").open_first(*WORST_FIRST_IN_ORDER))


@require_safe
def compaction(request: HttpRequest, id: str) -> HttpResponse:
    found = _find(id)
    conversation = found.conversation
    view = filters(request, PaneForm).cleaned_data["show"] or "key"
    findings = _findings(found)
    comparison = compare(found, findings)
    key = "cleared" if found.kind == "context-edit" else "key"
    bands: list[dict[str, Any]] = [
        {
            "kept": band.kept,
            "before": folding.lines(
                comparison.before, band.before, "all" if band.kept else key if view == "key" else view
            ),
            "after": folding.lines(comparison.after, band.after, "all" if band.kept else key),
        }
        for band in comparison.bands
    ]
    folding.load_line_texts(
        conversation, chain.from_iterable(band[side] for band in bands for side in ("before", "after"))
    )
    summaries = [marked.entry for marked in comparison.after if marked.fate is Fate.SUMMARY]
    whole = load_for_display(conversation, filter(None, [comparison.block, *summaries]), whole=True)
    for line in chain.from_iterable(band["after"] for band in bands):
        if isinstance(line, folding.Line) and line.marked.fate is Fate.SUMMARY:
            line.displayed = whole[line.marked.entry.position]
    siblings = conversation.compaction_set.only("pk", "number", "conversation")
    neighbours = siblings.filter(number__in=[found.number - 1, found.number + 1])
    phrase, trace = traced_phrase(request, conversation)
    context = {
        "compaction": found,
        "phrase": phrase,
        "trace": trace,
        "conversation": conversation,
        "attempt_count": siblings.count(),
        "findings": with_evidence(conversation, findings),
        "comparison": comparison,
        "bands": bands,
        "view": view,
        "views": VIEW_NAMES,
        "legend": dict.fromkeys(marked.fate for marked in (*comparison.before, *comparison.after)),
        "unsent_summary": _unsent_summary(found, comparison, whole),
        "alterations": _alterations(found, findings),
        "iterations": found.paid_by.iterations.order_by("index"),
        "files": _files(found),
        "afterwards": _afterwards(found),
        **{"previous" if other.number < found.number else "next": other for other in neighbours},
    }
    return render(request, "compactions/detail.html", context)


def _unsent_summary(
    found: Compaction, comparison: Comparison, by_position: dict[int, DisplayedMessage]
) -> DisplayedMessage | None:
    """Return the summary that the API wrote if the next request did not contain it, so that the page still shows it."""
    newer = (marked.entry for marked in comparison.after if marked.fate is Fate.SUMMARY)
    shown = any(entry.position >= (found.block or 0) for entry in newer)
    return by_position.get(found.block or 0) if found.outcome == "ok" and not shown else None


def _alterations(found: Compaction, findings: list[Finding]) -> list[Difference]:
    """Return how the block that the client sent back differs from the one that the API wrote."""
    altered = [finding.evidence[0]["position"] for finding in findings if finding.code == block_altered.RULE.code]
    if not altered or found.block is None:
        return []
    by_position = load_for_display(
        found.conversation, entries_at(found.conversation, [found.block, altered[0]]).values()
    )
    if any(displayed.message.is_missing for displayed in by_position.values()):
        return []
    found_in_block = differences(by_position[found.block].message.block, by_position[altered[0]].message.block or {})
    return [
        Difference(*(clean(text.replace("\n", "↵").replace("\r", "␍")) for text in difference))
        for difference in found_in_block
    ]


def _files(found: Compaction) -> list[dict[str, Any]]:
    entries = entries_at(found.conversation, (file["position"] for file in found.files))
    return [file | {"entry": entries.get(file["position"])} for file in found.files]


def _afterwards(found: Compaction) -> list[folding.Line]:
    """Return the first messages that followed the compaction."""
    if found.outcome == "ok" and found.kind != "threshold":
        start = next(iter(found.next_call.reply), None) if found.next_call else None
    else:
        start = found.position + bool(found.block)
    if start is None:
        return []
    entries = found.conversation.entry_set.filter(agent=found.call.agent, position__gte=start).order_by("position")[
        :NEXT_MESSAGES
    ]
    lines = [folding.Line(Marked(entry, Fate.UNCHANGED)) for entry in entries]
    folding.load_line_texts(found.conversation, lines)
    return lines


@require_safe
def more_lines(request: HttpRequest, id: str) -> HttpResponse:
    """Return the lines of a fold that the user has opened."""
    found = _find(id)
    asked = filters(request, LinesForm).cleaned_data
    side = getattr(compare(found, _findings(found)), asked["side"])
    lines = folding.lines(side, range(asked["start"], min(asked["stop"], len(side))), asked["show"] or "all")
    folding.load_line_texts(found.conversation, lines)
    return render(
        request, "compactions/partials/lines.html", {"compaction": found, "lines": lines, "side": asked["side"]}
    )
