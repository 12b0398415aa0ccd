"""What a stored compaction did to the things that people had said, for its page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compactview.analysis.statements import ranking
from compactview.reports.conversations.originals import entries_at
from compactview.store.models import Compaction, Entry, Finding, Statement


@dataclass
class StatementReport:
    """A compaction's statements, with the missing ones first, and whether it can be called sound."""

    compaction: Compaction
    findings: Sequence[Finding]

    @cached_property
    def statements(self) -> list[Statement]:
        return list(self.compaction.statements.all())

    @cached_property
    def missing(self) -> list[Statement]:
        return [each for each in self.statements if each.fate == Statement.Fate.MISSING]

    @cached_property
    def present(self) -> list[Statement]:
        return [each for each in self.statements if each.fate != Statement.Fate.MISSING]

    @cached_property
    def entries(self) -> dict[int, Entry]:
        """The messages in which the statements were made, by position."""
        return entries_at(self.compaction.conversation, (each.position for each in self.statements))

    @cached_property
    def dropped_by(self) -> dict[str, Compaction]:
        """The compactions since which statements have been missing, by id."""
        ids = {each.dropped_at_id for each in self.missing}
        return self.compaction.conversation.compaction_set.only("number", "conversation").in_bulk(ids)

    @property
    def counts(self) -> list[tuple[str, int]]:
        """The number of statements of each fate that occurs."""
        found = Counter(each.fate for each in self.statements)
        return [(fate, found[fate]) for fate in ("quoted", "reworded", "kept", "missing") if found[fate]]

    @property
    def dropped_earlier(self) -> list[tuple[Compaction, int]]:
        """The earlier compactions that dropped some of the missing statements, each with how many."""
        counts = Counter(each.dropped_at_id for each in self.missing)
        earlier = (each for each in self.dropped_by.values() if each != self.compaction)
        return [(each, counts[each.id]) for each in sorted(earlier, key=lambda each: each.number)]

    @property
    def carried_until_now(self) -> int:
        """How many of the missing statements had survived the previous compaction."""
        return sum(each.was_carried for each in self.missing)

    @property
    def is_judged(self) -> bool:
        return self.compaction.statements_missing is not None

    @property
    def is_incomplete(self) -> bool:
        """Whether people may have said things that the store does not hold."""
        return not self.compaction.call.complete or bool(self.compaction.conversation.purged)

    @property
    def has_warnings(self) -> bool:
        return any(each.severity != "info" and each.status != "false-alarm" for each in self.findings)

    @property
    def is_sound(self) -> bool:
        """Whether all is known, nothing was found, and at most questions and finished requests are missing."""
        may_matter = any(each.rank > ranking.QUESTION for each in self.missing)
        return self.is_judged and not (self.is_incomplete or self.has_warnings or may_matter)
