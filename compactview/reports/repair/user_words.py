"""The text that puts the user's words back after a stored compaction, and whether the model was given it."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import NamedTuple

from compactview.analysis.secrets import MASK
from compactview.analysis.statements import extraction
from compactview.history.content import full_text
from compactview.repair.hook import text
from compactview.reports.conversations.originals import entries_at
from compactview.store.archive.loading import Loader
from compactview.store.models import Compaction, Entry, Statement


class UserWords(NamedTuple):
    text: str
    # Whether the first request after the summary held such a text.
    were_added: bool


def user_words(compaction: Compaction, statements: Sequence[Statement], after: Iterable[Entry]) -> UserWords | None:
    """`after` is the context that followed the summary. Returns None if the user had said nothing."""
    if not statements:
        return None
    conversation = compaction.conversation
    # The rows list missing statements first, so only their messages tell the order within a turn.
    turns = entries_at(conversation, (each.position for each in statements if each.fate == Statement.Fate.MISSING))
    added = [entry for entry in after if entry.voice in ("notice", "human", "summary", "system")]
    messages = Loader(conversation.project).messages([*turns.values(), *added])
    words = {position: message.words for position, message in zip(turns, messages, strict=False)}

    def place(statement: Statement) -> tuple[int, int, int]:
        unmasked_start = statement.text.partition(MASK)[0]
        return statement.position, words.get(statement.position, "").find(unmasked_start), statement.number

    spoken = [
        extraction.Statement(each.text, each.position, each.context, each.rank)
        for each in sorted(statements, key=place)
    ]
    file = compaction.call.file
    is_full_path = PurePosixPath(file).is_absolute() or PureWindowsPath(file).is_absolute()
    return UserWords(
        text.write(spoken, file if conversation.from_transcript and is_full_path else ""),
        were_added=any(text.OPENING_TAG in full_text(message) for message in messages[len(turns) :]),
    )
