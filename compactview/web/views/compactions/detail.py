"""The Compaction page, which shows what became of the things that people said, and the messages before and after."""

from collections import Counter
from itertools import chain
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from compactview.analysis.compactions.blocks import Difference, differences
from compactview.analysis.rules import block_altered
from compactview.analysis.statements.ranking import LIKELY_DECISION
from compactview.history.text import clean
from compactview.reports.compactions.comparison import Comparison, Fate, compare
from compactview.reports.compactions.statements import StatementReport
from compactview.reports.conversations.originals import entries_at
from compactview.reports.repair.user_words import user_words
from compactview.store.models import Compaction, Finding
from compactview.store.models.triage import WORST_FIRST_IN_ORDER
from compactview.web.display import folding
from compactview.web.display.aftermath import aftermath
from compactview.web.display.evidence import with_evidence
from compactview.web.display.messages import MAX_MARKDOWN, DisplayedMessage, load_for_display
from compactview.web.display.statements import MarkedSummary, displayed_statements, mark_sentences
from compactview.web.display.transcript import address_in_transcript
from compactview.web.filters import filters
from compactview.web.navigation import link
from compactview.web.views.search.phrase import traced_phrase

VIEW_NAMES = {"said": "You said", "lost": "Lost", "all": "All"}
# The first tab lists this many missing statements, so that those which were carried over are visible too.
MISSING_SHOWN = 6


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
    view = filters(request, PaneForm).cleaned_data["show"] or "said"
    findings = _findings(found)
    comparison = compare(found, findings)
    report = StatementReport(found, findings)
    bands = _bands(found, comparison, view, has_statements=bool(report.statements))
    summaries = [marked.entry for marked in comparison.after if marked.fate is Fate.SUMMARY]
    whole = load_for_display(conversation, filter(None, [comparison.block, *summaries]), whole=True)
    for line in chain.from_iterable(band["after"] for band in bands):
        if isinstance(line, folding.Line) and line.marked.fate is Fate.SUMMARY:
            line.displayed = whole[line.marked.entry.position]
    summary = whole.get(found.block or 0) if found.outcome == "ok" else None
    summary_text = summary.message.text if summary and not summary.message.is_missing else ""
    marked = MarkedSummary()
    if report.present and len(summary_text) <= MAX_MARKDOWN:
        marked = mark_sentences(summary_text, report.present, conversation.id)
    missing = {"said": report.missing[:MISSING_SHOWN], "lost": report.missing, "all": []}[view]
    files = _files(found)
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
        "views": VIEW_NAMES if report.statements else VIEW_NAMES | {"said": "Key"},
        "report": report,
        "missing": displayed_statements(report, missing, marked),
        "more_missing": len(report.missing) - len(missing) if view == "said" else 0,
        "present": displayed_statements(report, report.present if view == "said" else [], marked),
        "likely_decision": LIKELY_DECISION,
        "summary_text": summary_text,
        "marked_summary": marked.html,
        "in_transcript": _address_in_transcript(found, comparison),
        "legend": _legend(bands),
        "unsent_summary": _unsent_summary(found, comparison, whole),
        "alterations": _alterations(found, findings),
        "iterations": found.paid_by.iterations.order_by("index"),
        "files": files,
        "file_fates": Counter(file["fate"] for file in files).most_common(),
        "files_attached": sum(file["fate"] == "attached again" for file in files),
        "user_words": user_words(found, report.statements, (marked.entry for marked in comparison.after)),
        "aftermath": aftermath(found, summary_text),
        **{"previous" if other.number < found.number else "next": other for other in neighbours},
    }
    return render(request, "compactions/detail.html", context)


def _bands(found: Compaction, comparison: Comparison, view: str, *, has_statements: bool) -> list[dict[str, Any]]:
    """Return the lines and folds of both sides. Where statements are listed, they stand for the user's turns."""
    key = "cleared" if found.kind == "context-edit" else "key"
    before = view if view != "said" else "lost" if has_statements else key
    bands: list[dict[str, Any]] = [
        {
            "kept": band.kept,
            "before": folding.lines(comparison.before, band.before, "all" if band.kept else before),
            "after": folding.lines(comparison.after, band.after, "all" if band.kept else key),
        }
        for band in comparison.bands
    ]
    if has_statements and view != "all":
        # Among the statements, only the messages that were lost are listed. One link leads to all the others.
        bands[0]["before"] = [
            line for line in bands[0]["before"] if isinstance(line, folding.Line) or line.view == "lost"
        ]
    lines = chain.from_iterable(band[side] for band in bands for side in ("before", "after"))
    folding.load_line_texts(found.conversation, lines)
    return bands


def _legend(bands: list[dict[str, Any]]) -> list[Fate]:
    """Return the fates of the messages that are listed. Statements use the same signs, and name their own fates."""
    lines = chain.from_iterable(band[side] for band in bands for side in ("before", "after"))
    shown = {line.marked.fate for line in lines if isinstance(line, folding.Line)}
    return [fate for fate in Fate if fate in shown and fate is not Fate.SUMMARY]


def _address_in_transcript(found: Compaction, comparison: Comparison) -> str:
    nearest = comparison.block or (comparison.before[-1].entry if comparison.before else None)
    return address_in_transcript(nearest) if nearest else found.conversation.get_absolute_url()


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


@require_safe
def untraced(request: HttpRequest, id: str) -> HttpResponse:
    """This address is documented, and leads to the list of what the summary lost."""
    return redirect(link("compaction", _find(id).id, show="lost"))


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
