"""The analysis of one project's calls, or of any share of them that no link leaves."""

from collections.abc import Iterable

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.review import Review
from compactview.analysis.linking.duplicates import distinct
from compactview.analysis.linking.linker import Linker
from compactview.analysis.preferences import NO_PREFERENCES, Preferences
from compactview.history.calls import Call

# Raise it whenever the same records would give other rows: stores then derive theirs again by themselves.
VERSION = 2


class Analysis:
    def __init__(self, calls: Iterable[Call] = (), preferences: Preferences = NO_PREFERENCES) -> None:
        self._preferences = preferences
        self._linker = Linker()
        self._reviews: dict[int, Review] = {}
        self.extend(calls)

    @property
    def reviews(self) -> list[Review]:
        return list(self._reviews.values())

    def extend(self, calls: Iterable[Call]) -> bool:
        """False if the calls change what came before them. This analysis is then spent, and a new one is needed."""
        fresh = distinct(calls)
        if self._reviews and not self._linker.can_append(fresh):
            return False
        ordered = self._linker.add(fresh)
        if any(self._linker.conversation_of(r.conversation.steps[0].call) != n for n, r in self._reviews.items()):
            return False
        for call in ordered:
            number = self._linker.conversation_of(call)
            if number not in self._reviews:
                self._reviews[number] = Review(AnalysedConversation(self._preferences))
            self._reviews[number].conversation.add(call, self._linker.parents[call])
        return True
