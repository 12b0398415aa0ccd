"""What the analysis knows about one conversation. `stages` fills it in, and rules and reports only read it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from compactview.analysis import secrets
from compactview.analysis.compactions.compaction import CompactionIndex
from compactview.analysis.context.carrying import ContextIndex
from compactview.analysis.costs.causes import CauseIndex
from compactview.analysis.costs.clearings import Clearings
from compactview.analysis.costs.payoffs import Payoffs
from compactview.analysis.costs.totals import Totals
from compactview.analysis.linking.linker import LinkedCall
from compactview.analysis.preferences import Preferences
from compactview.analysis.timeline.branches import continues
from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.analysis.titles import title_from


class Overview(NamedTuple):
    """What describes a conversation as a whole, as far as some step."""

    label: str = ""
    user: str = ""
    # The latest model that answered in the conversation itself, and not in a subagent.
    model: str = ""
    last_call_at: datetime | None = None
    first_prompt: str = ""
    first_text: str = ""
    # How many calls have none of their text left, and whether any text at all is unavailable.
    textless_calls: int = 0
    lacks_text: bool = False
    # The client's title, and the one made from the first prompt that says something.
    own_title: str = ""
    prompt_title: str = ""
    sessions: tuple[str, ...] = ()
    repository: str = ""

    def after(self, step: Step) -> "Overview":
        call, entries = step.call, step.entries
        prompts = (entry.message.words for entry in entries if not entry.is_summary)
        texts = (e.message.text for e in entries if e.message.voice != "notice" and not e.message.is_missing)
        return Overview(
            self.label or call.label or "".join(call.sessions[:1]),
            self.user or call.user,
            self.model if call.agent else call.model or self.model,
            max(filter(None, (self.last_call_at, call.started_at)), default=None),
            self.first_prompt or _first(prompts),
            self.first_text or _first(texts),
            self.textless_calls + call.text_is_unavailable,
            self.lacks_text or bool(call.kept_results) or any(entry.message.is_missing for entry in entries),
            call.title or self.own_title,
            self.prompt_title or _first(title_from(e.message) for e in entries if not (e.is_summary or call.agent)),
            tuple(dict.fromkeys([*self.sessions, *call.sessions])),
            self.repository or call.repository,
        )


def _first(texts: Iterable[str]) -> str:
    return next(filter(str.strip, texts), "")


class AnalysedConversation:
    def __init__(self, preferences: Preferences) -> None:
        self.preferences = preferences
        # These two lists have one item for each step.
        self.calls: list[LinkedCall] = []
        self.overviews: list[Overview] = []
        self.timeline = Timeline()
        self.compactions = CompactionIndex(self.timeline)
        self.payoffs = Payoffs()
        self.causes = CauseIndex()
        self.clearings = Clearings()
        self.context = ContextIndex(self.timeline)
        self.totals = Totals()

    @property
    def steps(self) -> list[Step]:
        return self.timeline.steps

    @property
    def id(self) -> str:
        return self.steps[0].id

    @property
    def overview(self) -> Overview:
        return self.overviews[-1] if self.overviews else Overview()

    @property
    def title(self) -> str:
        found = self.overview
        return secrets.shorten(found.own_title or found.prompt_title or found.first_prompt or found.first_text, 160)

    def starts_branch(self, step: Step) -> bool:
        """Whether an earlier step had already continued from the same reply, and no compaction explains the second."""
        if step.source is None or not continues(step):
            return False
        first = self.timeline.branches.continuations.all(step.source)[0]
        return step is not first and self.compactions.carried_by(step) is self.compactions.carried_by(step.source)

    def was_retried(self, step: Step) -> bool:
        """Whether the step failed, and a later one did what it had tried to do."""
        return step in self.timeline.branches.retries or step in self.compactions.made_up_for
