"""The analysis of a project's calls, or of any share of them that has no link to the rest.

The calls pass through these stages:

1. `linking.duplicates` makes one call of the records that describe the same call.
2. `linking.linker` finds the calls that each one continues, which sorts them into conversations.
3. `stages` places each conversation's messages on its timeline, finds its compactions and prices them.
4. `review` runs the rules.

When calls are added or replaced, every stage goes back to the first call that this affects and continues from there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from compactview.analysis import stages
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.linking.duplicates import DistinctCalls
from compactview.analysis.linking.linker import LinkedCall, Linker
from compactview.analysis.preferences import NO_PREFERENCES, Preferences
from compactview.analysis.review import Review
from compactview.analysis.stages import Change
from compactview.history.calls import Call

# Raise it whenever the same records would give other rows: stores then derive theirs again by themselves.
VERSION = 13


class Analysis:
    def __init__(self, calls: Iterable[Call] = (), preferences: Preferences = NO_PREFERENCES) -> None:
        self._preferences = preferences
        self._distinct = DistinctCalls()
        self._linker = Linker(self._distinct.order)
        # By the number that the linker gives the conversation.
        self._reviews: dict[int, Review] = {}
        self.update(calls)

    @property
    def reviews(self) -> list[Review]:
        return list(self._reviews.values())

    def update(self, calls: Iterable[Call], replaced: Iterable[Call] = ()) -> dict[Review, Change]:
        """Adds the calls and removes the replaced ones. Returns the conversations that changed, and from where on."""
        added, removed = self._distinct.update(calls, replaced)
        unlinked, linked = self._linker.update(added, removed)

        removed_steps = Counter(unlinked)
        new_steps: dict[int, list[LinkedCall]] = defaultdict(list)
        for each in linked:
            new_steps[self._linker.conversation_of(each.call)].append(each)

        changes = {}
        for number in {**new_steps, **removed_steps}:
            review = self._reviews.get(number) or Review(AnalysedConversation(self._preferences))
            first = len(review.conversation.steps) - removed_steps[number] + 1
            if first == 1 and not new_steps[number]:
                del self._reviews[number]
                continue
            self._reviews[number] = review
            changes[review] = stages.continue_from(review.conversation, first, new_steps[number])
            review.mark_unchecked(changes[review])
        return changes
