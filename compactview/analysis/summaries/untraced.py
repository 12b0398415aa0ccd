"""What a summary has no trace of. Findings, the Compaction page and trials of other summaries all ask here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from compactview.analysis.statements.extraction import Statement, extract
from compactview.analysis.statements.fates import judge, worth_a_warning
from compactview.analysis.statements.passages import Passages
from compactview.analysis.summaries.tasks import open_tasks
from compactview.analysis.summaries.values import missing_values
from compactview.analysis.text.languages import why_not_compared
from compactview.analysis.text.sentences import closest_sentence
from compactview.analysis.text.summary_wrappers import is_cut_short, without_wrapper
from compactview.history.content import full_text
from compactview.history.messages import Message

Kind = Literal["rule", "open task", "value"]


class Untraced(NamedTuple):
    kind: Kind
    # Letter for letter, and so not yet safe to print or store.
    wording: str
    position: int
    # Why a value ranks where it does.
    notes: tuple[str, ...] = ()


@dataclass
class Retelling:
    """A summary beside what it stands for. Each answer is worked out when it is first asked for.

    `replaced` is keyed by any numbers that the caller knows its messages by, and leaves out an earlier summary.
    `kept` is whatever else the model reads after the swap. `inherited` are the statements that the summary before held.
    """

    replaced: Mapping[int, Message]
    summary: str
    kept: Sequence[Message] = ()
    system: str = ""
    inherited: Sequence[Statement] = field(default=(), kw_only=True)

    def untraced(self, later: Iterable[Message] = ()) -> list[Untraced]:
        """The weightiest first. `later` are the messages after the swap, which show what was needed again."""
        return [*self.lost_rules, *self.lost_tasks, *self._lost_values(later)]

    def closest(self, wording: str) -> str | None:
        return closest_sentence(wording, self._own_text)

    @cached_property
    def not_compared(self) -> str:
        """Why rules and tasks were not looked for; empty if they were."""
        if is_cut_short(self.summary):
            return "The recording holds only the start of the summary"
        turns = chain((message.words for message in self.replaced.values()), (r.text for r in self.inherited))
        return why_not_compared(filter(None, turns), self._own_text)

    @cached_property
    def lost_rules(self) -> list[Untraced]:
        after = {-number: message for number, message in enumerate(self.kept, 1)}
        judgement = judge(extract(self.replaced.items(), self.inherited), self.summary, after, self.system)
        lost = [] if self.not_compared else [verdict.statement for verdict in worth_a_warning(judgement)]
        return [Untraced("rule", statement.text, statement.position) for statement in lost]

    @cached_property
    def lost_tasks(self) -> list[Untraced]:
        afterwards = {-number: message for number, message in enumerate(self.kept, 1)}
        tasks = [task for task in open_tasks({**self.replaced, **afterwards}) if task.position in self.replaced]
        lost = [
            task
            for task in tasks
            if not self._remaining_text.mentions(task.wording) and task.wording not in self._everything
        ]
        return [Untraced("open task", t.wording, t.position) for t in lost] if lost and not self.not_compared else []

    def _lost_values(self, later: Iterable[Message]) -> Iterator[Untraced]:
        quoted = "\n".join(item.wording for item in (*self.lost_rules, *self.lost_tasks))
        for value in missing_values(self.replaced, f"{self._everything}\n{quoted}", later):
            notes = {"given by the user": value.by_user, "written": value.written, "needed later": value.needed_later}
            yield Untraced("value", value.wording, value.position, tuple(note for note in notes if notes[note]))

    @cached_property
    def _own_text(self) -> str:
        return without_wrapper(self.summary)

    @cached_property
    def _remaining_text(self) -> Passages:
        # Tool output is left out: in pages of it, some line shares a few words with any rule.
        prose = (message.text for message in self.kept if message.voice != "notice")
        return Passages(chain([self._own_text, self.system], prose))

    @cached_property
    def _everything(self) -> str:
        return "\n".join([self.summary, self.system, *map(full_text, self.kept)])
