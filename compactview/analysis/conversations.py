"""A conversation, built one call at a time, so that a new call costs only what it can have changed."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from operator import attrgetter

from compactview.analysis import secrets
from compactview.analysis.compactions import attempts, boundaries
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.costs.payoffs import Payoffs
from compactview.analysis.costs.totals import Totals
from compactview.analysis.linking.link_keys import Tie
from compactview.analysis.preferences import Preferences
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.calls import Boundary, Call
from compactview.history.messages import field_hash
from compactview.pricing.bills import bill


class AnalysedConversation:
    def __init__(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self.steps: list[Step] = []
        self.timeline = Timeline()
        self.totals = Totals()
        self.payoffs = Payoffs()
        self.label = self.user = ""
        self.last_call_at: datetime | None = None
        self.compactions: list[AnalysedCompaction] = []
        # How many of its calls have lost all their text to a purge, and whether any message has.
        self.textless_calls = 0
        self.lacks_text = False
        # Steps from this number on, and their compactions, have changed since `settle` was last called.
        self.changed_from = 1
        # Likewise, the messages from this position on are new, or have turned out to be summaries.
        self.messages_changed_from = 1
        self._steps: dict[Call, Step] = {}
        self._failed: dict[tuple[Positions, bool], list[Step]] = {}

    @property
    def id(self) -> str:
        return self.steps[0].id

    @property
    def title(self) -> str:
        entries = self.timeline.entries
        prompts = (entry.message.words for entry in entries if not entry.is_summary)
        anything = (e.message.text for e in entries if e.message.voice != "notice" and not e.message.is_missing)
        return secrets.shorten(next(filter(str.strip, prompts), "") or next(filter(str.strip, anything), ""), 160)

    def settle(self) -> None:
        self.changed_from = len(self.steps) + 1
        self.messages_changed_from = len(self.timeline.entries) + 1
        self.payoffs.changed.clear()

    def add(self, call: Call, links: Mapping[Tie, Call]) -> None:
        parents = {tie: self._steps[parent] for tie, parent in links.items() if parent in self._steps}
        payer = (parents.get("writer") or boundaries.find_writer(call, self.steps)) if call.boundary else None
        # What a stream's totals say of a summary is already counted, if the call that wrote it was recorded.
        own = replace(call, usage=None) if payer and call.usage else call
        step = Step(
            own, call.id, len(self.steps) + 1, bill(own, self.preferences.prices), self.totals.calls + own.is_recorded
        )
        step.links = {tie: parent.name for tie, parent in links.items()}
        if payer:
            step.links["writer"] = payer.call.name
        step.summarises = call.asks_for_summary or call.writes_summary or call.boundary is not None
        step.source = parents.get("thread") or parents.get("reply") or parents.get("account")
        self._place(step, parents)
        if writer := parents.get("summary"):
            self._adopt_client_summary(writer, self.timeline[next(iter(step.sent))])
        self._tell_twins_apart(step)
        self._follow_compactions(step)
        step.reply_position = len(self.timeline.entries) + 1
        if call.reply is not None:
            step.reply = self.timeline.place_reply(step, call.reply)
        if call.boundary is not None:
            self._record_boundary(step, call.boundary, payer)
        for attempt in attempts.attempts(step, self.timeline):
            self._record(attempt)
        self._note_retries(step)
        if step.source is not None and step.ordinary:
            step.branches = step.source.continued and step.carried is step.source.carried
            step.source.continued = True
        self.steps.append(step)
        self._steps[call] = step
        self.textless_calls += call.purged_request is not None
        self.lacks_text = self.lacks_text or bool(call.kept_results) or any(e.message.is_missing for e in step.entries)
        self.totals.add(step)
        self.payoffs.add(step)
        self.label, self.user = self.label or call.label or "".join(call.sessions[:1]), self.user or call.user
        self.last_call_at = max(filter(None, (self.last_call_at, call.started_at)), default=None)

    def _place(self, step: Step, parents: Mapping[Tie, Step]) -> None:
        context = step.call.context
        if context is None:
            step.complete = False
        elif thread := parents.get("thread"):
            step.sent = self.timeline.place_after(step, thread.ending, context.messages())
            step.complete = thread.complete
        else:
            base = step.source or parents.get("block")
            if base is not None and base.call.asks_for_summary and base.attempts:
                attempt = base.attempts[0]
                base = attempt.carriers[-1] if attempt.carriers else self._latest_on_history(attempt) or base
            step.sent = self.timeline.place_request(step, context, base)
            step.complete = step.call.complete and not step.call.thread_parent
        if account := parents.get("account"):
            step.cleared = account.cleared
        for entry in step.entries:
            if entry.message.block is not None:
                entry.written_by = self._writer_of(entry, step)

    def _writer_of(self, entry: TimelineEntry, step: Step) -> AnalysedCompaction | None:
        """The attempt behind a block that did not come back as it was given."""
        if entry.revises is not None:
            return entry.revises.written_by
        for field in ("signature", "content"):
            if value := field_hash(entry.message.block or {}, field):
                for compaction in reversed(self.compactions):
                    if compaction.block and field_hash(compaction.block.message.block or {}, field) == value:
                        return compaction
        # An unsigned block with other text is still known by the rest of the reply that it opened.
        following = list(islice(self.timeline.at(step.sent.starting_at(entry.position)), 1, 2))
        if following and following[0].is_reply and following[0].message.part:
            return self.timeline[following[0].position - 1].written_by
        return None

    def _adopt_client_summary(self, writer: Step, summary: TimelineEntry) -> None:
        self.timeline.mark_summary(summary)
        written = (known for known in self.compactions if known.mechanism == "client" and known.payer is writer)
        summary.written_by = next(written, None)
        if summary.written_by is None:
            writer.summarises = True
            self._record(attempts.client_summary(writer, summary, self.timeline))
            self.compactions.sort(key=lambda compaction: compaction.step.number)

    def _record_boundary(self, step: Step, boundary: Boundary, writer: Step | None) -> None:
        if writer:
            writer.summarises = True
            self._touch(writer)
        compaction = boundaries.compaction_at(step, boundary, self.timeline, writer)
        self._record(compaction)
        self.totals.add_estimate(compaction)

    def _tell_twins_apart(self, step: Step) -> None:
        """Of two blocks that read alike, a request carries the one that is followed by nothing that it replaced."""
        sent = self.timeline.last_summary(step.sent)
        inherited = step.source.hands_on if step.source else None
        if sent is None or inherited is None or (twin := inherited.summary) is None or twin.position in step.sent:
            return
        if twin.message.block is None or twin.message.meaning != sent.message.meaning:
            return
        step.seen = step.sent.starting_at(sent.position)
        is_possible = sent.position < twin.position or (sent.written_by and sent.written_by.still_holds(step))
        if is_possible and not inherited.still_holds(step):
            step.sent = Positions.of(twin.position if place == sent.position else place for place in step.sent)

    def _follow_compactions(self, step: Step) -> None:
        summary = self.timeline.last_summary(step.sent)
        step.seen = step.sent.starting_at(summary.position) if summary else step.sent
        step.carried = summary.written_by if summary else None
        inherited = step.source.hands_on if step.source else None
        if inherited and step.carried and inherited.step.carried is step.carried.step.carried:
            inherited = None  # Of two summaries of one history, a client may take either.
        # A summary that nobody was seen writing is newer than any that was, and a client's account has no strays.
        candidates = (
            [step.carried] if step.call.sessions or (summary and not step.carried) else [step.carried, inherited]
        )
        step.under = step.hands_on = max(filter(None, candidates), key=attrgetter("age"), default=None)
        if step.carried is not None:
            step.carried.note_carrier(step)
            self._touch(step.carried.step)
        if step.source is not None and step.source.call.boundary and not step.source.reply:
            # A clearing has no summary to carry, so its first reader is simply the call that follows it.
            step.source.attempts[0].carriers.append(step)
        if step.call.label and step.sent and step.source is None and summary is None and step.ordinary:
            for latest in [known for known in self.compactions if known.summary][-1:]:
                latest.strangers.append(step)
                self._touch(latest.step)
        if step.under is not None and step.under is not step.carried:
            step.under.strays.append(step)
            self._touch(step.under.step)

    def _note_retries(self, step: Step) -> None:
        if step.accepted and not self._failed:
            return
        request = (step.sent, step.call.asks_for_summary)
        if not step.accepted:
            self._failed.setdefault(request, []).append(step)
        for failed in self._failed.pop(request, ()) if step.accepted else ():
            failed.retried = True
            self._touch(failed)

    def _record(self, attempt: AnalysedCompaction) -> None:
        step = attempt.step
        step.attempts.append(attempt)
        self.messages_changed_from = min(self.messages_changed_from, attempt.payer.reply_position)
        if attempt.block is not None:
            attempt.block.written_by = attempt
        # What became of the failures just before it is known now.
        for earlier in reversed(self.compactions):
            if earlier.outcome == "ok":
                break
            earlier.step.retried |= attempt.summary is not None
            self._touch(earlier.step)
        self.compactions.append(attempt)
        self._touch(step)
        if attempt.summary is None:
            return
        step.hands_on = attempt
        if attempt.mechanism == "on-demand":
            attempt.before = self._latest_on_history(attempt) or attempt.before
            for other in self._on_history(attempt):
                other.hands_on = attempt

    def _on_history(self, compaction: AnalysedCompaction) -> list[Step]:
        """The call that gave the last reply summarised, and the calls so far that descend from it."""
        source = compaction.step.source
        if source is None:
            return []
        descendants = {source: None}
        for step in self.steps[source.number :]:
            if step.source in descendants and step.carried is compaction.step.carried:
                descendants[step] = None
        return list(descendants)

    def _latest_on_history(self, compaction: AnalysedCompaction) -> Step | None:
        return next((step for step in reversed(self._on_history(compaction)) if step.ordinary), None)

    def _touch(self, step: Step) -> None:
        self.changed_from = min(self.changed_from, step.number)
