"""What a summary has no trace of. Findings, the Compaction page and trials of other summaries all ask here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from compactview.analysis.meaning.decisions import decisions
from compactview.analysis.meaning.instructions import Instruction, standing
from compactview.analysis.meaning.traces import RemainingText
from compactview.analysis.meaning.values import missing_values
from compactview.analysis.summaries.tasks import open_tasks
from compactview.analysis.summaries.wrappers import is_cut_short, without_wrapper
from compactview.analysis.text.languages import why_not_compared
from compactview.analysis.text.sentences import closest_sentence
from compactview.history.content import full_text
from compactview.history.messages import Message

Kind = Literal["rule", "open task", "decision", "value"]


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
    `kept` is whatever else the model reads after the swap. `inherited` are the `surviving_rules` of the summary before.
    """

    replaced: Mapping[int, Message]
    summary: str
    kept: Sequence[Message] = ()
    system: str = ""
    inherited: Sequence[Instruction] = field(default=(), kw_only=True)

    def untraced(self, later: Iterable[Message] = ()) -> list[Untraced]:
        """The weightiest first. `later` are the messages after the swap, which show what was needed again."""
        return [*self.lost_rules, *self.lost_tasks, *self._lost_decisions(), *self._lost_values(later)]

    def closest(self, wording: str) -> str | None:
        return closest_sentence(wording, self._own_text)

    @cached_property
    def not_compared(self) -> str:
        """Why rules, tasks and decisions were not looked for; empty if they were."""
        if is_cut_short(self.summary):
            return "The recording holds only the start of the summary"
        turns = chain((message.words for message in self.replaced.values()), (r.wording for r in self.inherited))
        return why_not_compared(filter(None, turns), self._own_text)

    @cached_property
    def lost_rules(self) -> list[Untraced]:
        lost = [rule for rule in self._rules if not self._has_trace(rule)]
        if not lost or self.not_compared:
            return []
        # What follows the summary may take a rule back.
        upheld = standing(dict(enumerate(self.kept)), lost)
        return [Untraced("rule", rule.wording, rule.position) for rule in lost if rule in upheld]

    @cached_property
    def surviving_rules(self) -> list[Instruction]:
        """Those that the next summary answers for."""
        return [rule for rule in self._rules if self._has_trace(rule)]

    @cached_property
    def lost_tasks(self) -> list[Untraced]:
        afterwards = {-number: message for number, message in enumerate(self.kept, 1)}
        tasks = [task for task in open_tasks({**self.replaced, **afterwards}) if task.position in self.replaced]
        lost = [
            task
            for task in tasks
            if not self._remaining_text.has(task.wording) and task.wording not in self._everything
        ]
        return [Untraced("open task", t.wording, t.position) for t in lost] if lost and not self.not_compared else []

    def _has_trace(self, rule: Instruction) -> bool:
        return self._remaining_text.has_rule(rule.clause) or self._notices.repeats(rule.clause)

    def _lost_decisions(self) -> Iterator[Untraced]:
        if self.not_compared:
            return
        # The user's come first, and of each speaker the latest, which may have overturned the others.
        spoken = sorted(self.replaced.items(), key=lambda item: (not item[1].words, -item[0]))
        seen = {rule.wording for rule in self._rules}
        for position, message in spoken:
            for sentence in decisions(message.text if message.voice == "assistant" else message.words):
                if sentence not in seen and not self._remaining_text.has(sentence):
                    seen.add(sentence)
                    yield Untraced("decision", sentence, position)

    def _lost_values(self, later: Iterable[Message]) -> Iterator[Untraced]:
        quoted = "\n".join(item.wording for item in (*self.lost_rules, *self.lost_tasks))
        for value in missing_values(self.replaced, f"{self._everything}\n{quoted}", later):
            notes = {"given by the user": value.by_user, "written": value.written, "needed later": value.needed_later}
            yield Untraced("value", value.wording, value.position, tuple(note for note in notes if notes[note]))

    @cached_property
    def _rules(self) -> list[Instruction]:
        return standing(self.replaced, self.inherited)

    @cached_property
    def _own_text(self) -> str:
        return without_wrapper(self.summary)

    @cached_property
    def _remaining_text(self) -> RemainingText:
        # Tool output is left out: in pages of it, some line shares a few words with any rule.
        prose = (message.text for message in self.kept if message.voice != "notice")
        return RemainingText(chain([self._own_text, self.system], prose))

    @cached_property
    def _notices(self) -> RemainingText:
        """What a client adds by itself. It may bring a rule back, but it does not put one in other words."""
        return RemainingText(full_text(message) for message in self.kept if message.voice == "notice")

    @cached_property
    def _everything(self) -> str:
        return "\n".join([self.summary, self.system, *map(full_text, self.kept)])
