"""Connects stored compactions to `compactview.repair`, for the pages that suggest instructions and run trials."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Sum

from compactview.analysis.rules import lost_instruction, lost_pinned_fact, lost_system_message
from compactview.analysis.statements import ranking
from compactview.history.text import folded
from compactview.repair.instructions.suggestions import LOSS_KINDS, Suggestion, suggest
from compactview.repair.trials.corrections import Correction, correct
from compactview.repair.trials.requests import CannotTry, TrialBuilder
from compactview.repair.trials.scores import Comparison, Score, compare, score
from compactview.repair.wording import with_context
from compactview.reports.conversations.originals import entries_at
from compactview.reports.selection import Selection
from compactview.store.archive.loading import Loader
from compactview.store.derive.preferences import preferences_of
from compactview.store.derive.reviewing import shared_review_of
from compactview.store.models import Compaction, Finding, Project, Trial

# How many of a project's latest findings are searched for passages that several conversations lost.
MAX_FINDINGS = 2000
_DISMISSED = ("false-alarm", "muted")


class CompactionInstructions:
    """Suggested instructions for a stored compaction. They come from its stored statements and findings."""

    def __init__(self, stored: Compaction) -> None:
        findings = Finding.objects.filter(compaction=stored)
        reported = findings.filter(code__in=LOSS_KINDS).exclude(severity="info").values_list("code", "evidence")
        evidence = dict(reported)
        system_positions = [item["position"] for item in evidence.get(lost_system_message.RULE.code, ())]
        entries = entries_at(stored.conversation, system_positions, [stored.block or 0])
        messages = dict(zip(entries, Loader(stored.conversation.project).messages(entries.values()), strict=True))
        self.has_summary = stored.outcome == "ok" and stored.block in messages and not messages[stored.block].is_missing

        passages = {
            code: [item["label"] for item in items if item["label"] and LOSS_KINDS[code].quotes]
            for code, items in evidence.items()
        }
        if system_positions:
            # A finding's label holds only the start of a system message.
            whole = (messages[position] for position in system_positions if position in messages)
            passages[lost_system_message.RULE.code] = [message.text for message in whole if not message.is_missing]
        # A summariser of this history never saw what an earlier compaction had dropped.
        dropped = stored.statements.filter(dropped_at=stored, rank__gt=ranking.QUESTION).order_by("number")
        if said := [with_context(text, context) for text, context in dropped.values_list("text", "context")]:
            passages[lost_instruction.RULE.code] = said
        if pins := preferences_of(stored.conversation.project).pins:
            passages[lost_pinned_fact.RULE.code] = list(pins)
        dismissed = set(findings.having(*_DISMISSED).values_list("code", flat=True))
        # The passages to quote for each kind of loss, without the kinds that a reviewer has dismissed.
        self.lost = {code: listed for code, listed in passages.items() if code not in dismissed}
        self.suggestion = suggest(self.lost, stored.instructions)


class ReanalysedCompaction:
    """A stored compaction whose conversation is analysed again, because a trial needs the complete history.

    Raises CannotTry if the stored rows are out of date or the text is unavailable.
    """

    def __init__(self, stored: Compaction) -> None:
        self.stored = stored
        self.preferences = preferences_of(stored.conversation.project)
        review = shared_review_of(stored.conversation)
        found = (
            next((each for each in review.conversation.compactions if each.id == stored.id), None) if review else None
        )
        if found is None:
            raise CannotTry("This conversation is being analysed again. Reload the page in a moment.")
        if found.step.call.text_is_unavailable:
            raise CannotTry("The text that this compaction summarised has been purged from the archive.")
        self.compaction = found

    @cached_property
    def builder(self) -> TrialBuilder:
        return TrialBuilder(self.compaction)

    @cached_property
    def recorded_score(self) -> Score | None:
        """The score of the recorded summary, or None if the compaction gave no summary."""
        summary = self.compaction.summary
        return self._score_of(summary.message.text, self.builder.recorded_cut) if summary else None

    def compared_with(self, trial: Trial) -> Comparison:
        return compare(self.recorded_score, self._score_of(trial.summary, trial.cut))

    def _score_of(self, summary: str, cut: int) -> Score:
        history = self.builder.history
        return score(self.compaction, summary, history[:cut], history[cut:], self.preferences.pins)

    @cached_property
    def suggestion(self) -> Suggestion:
        return CompactionInstructions(self.stored).suggestion

    @cached_property
    def correction(self) -> Correction | None:
        """The corrected request, or None unless the compaction was an API request that failed."""
        if self.stored.outcome not in ("no-summary", "rejected") or self.compaction.mechanism == "client":
            return None
        codes = set(self.stored.call.finding_set.values_list("code", flat=True))
        return correct(self.builder, self.suggestion.text, codes)


class ProjectSuggestion(NamedTuple):
    suggestion: Suggestion
    # How many open findings of each code the suggestion addresses.
    counts: dict[str, int]


def suggest_for_project(selection: Selection, project: Project) -> ProjectSuggestion:
    """Suggest instructions for a whole project.

    They will apply to every conversation, so they quote only pinned phrases and what several conversations lost.
    """
    findings = selection.findings().open().filter(conversation__project=project, code__in=LOSS_KINDS)
    found = dict(findings.values_list("code").annotate(Count("pk")).order_by())
    lost: dict[str, list[str]] = {code: [] for code in found}
    worded = findings.filter(code__in=(lost_instruction.RULE.code, lost_system_message.RULE.code))
    latest = worded.order_by(F("started_at").desc(nulls_last=True), "id")[:MAX_FINDINGS]
    conversations_by_passage, spellings = defaultdict(set), {}
    for code, conversation, evidence in latest.values_list("code", "conversation", "evidence"):
        for label in (item["label"] for item in evidence if item["label"]):
            conversations_by_passage[code, folded(label)].add(conversation)
            spellings[folded(label)] = label
    counts = Counter({key: len(ids) for key, ids in conversations_by_passage.items()})
    for (code, passage), count in counts.most_common():
        if count > 1:
            lost[code].append(spellings[passage])
    if pins := preferences_of(project).pins:
        lost[lost_pinned_fact.RULE.code] = list(pins)
    return ProjectSuggestion(suggest(lost), {code: found[code] for code in LOSS_KINDS if code in found})


def trials_in(selection: Selection) -> QuerySet[Trial]:
    return Trial.objects.filter(project__in=selection.projects()).order_by("-started_at", "pk")


def total_trial_cost(listed: QuerySet[Trial]) -> dict[str, int]:
    """Return the number of trials, the sum of their known costs, and how many have an unknown cost."""
    return listed.aggregate(count=Count("pk"), known=Sum("cost", default=0), unknown=Count("pk", Q(cost=None)))
