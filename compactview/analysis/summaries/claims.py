"""Finds the identifiers in a summary, such as paths and URLs, and those that the summariser cannot have read."""

import re
from collections.abc import Iterator

from compactview.analysis.text.identifiers import Identifier, identifiers, telling_part
from compactview.analysis.text.patterns import Either
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import words

# A plan may name what does not exist yet.
_PROPOSAL = Either(
    r"next|todo|to do|pending|plan\w*|propos\w+|suggest\w*|should|could|would|will|needs? to|e\.g|such as|for example",
    r"like|maybe",
    r"^(?:create|add|write|implement|rename|extract|move)|nächste\w*|soll\w*|könnte|geplant|z\. ?b",
)
_PLAN_HEADING = re.compile(r"\W*(?:\w+\W+)?(?:next|pending|todo|remaining|plan|nächste|offen)(?:\W+\w+){0,2}\W*")
# A summary may number things itself, as in "step_2".
_NUMBERED = re.compile(r"_\d+$")


def stated_identifiers(summary: str) -> Iterator[Identifier]:
    """Yields the identifiers that the summary states as facts, leaving out those in plans and examples."""
    for paragraph in summary.split("\n\n"):
        for sentence in sentences(paragraph):
            plain = sentence.lower()
            if _PLAN_HEADING.fullmatch(plain[:100]):
                break
            if not _PROPOSAL.search(plain):
                yield from (found for found in identifiers(sentence) if not _NUMBERED.search(found.text))


def unsourced(stated: list[Identifier], seen: str) -> list[str]:
    """Returns the identifiers that are not in `seen`, the text that the summariser read, in any spelling."""
    missing = {part: found for found in stated if (part := telling_part(found)) not in seen}
    # Looking for other spellings is slow, and most summaries do not need it.
    if missing:
        lowered = seen.lower()
        missing = {part: found for part, found in missing.items() if not _respelled(part, found, lowered)}
    return [found.text for found in missing.values()]


def _respelled(part: str, identifier: Identifier, seen: str) -> bool:
    pieces = words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part))
    if identifier.kind == "url":
        return all(piece in seen for piece in pieces)
    if identifier.kind == "path" and "." in part:
        # A module is named without its extension where it is imported.
        pieces = pieces[:-1]
    return re.search(r"[\W_]{0,3}".join(map(re.escape, pieces)), seen) is not None
