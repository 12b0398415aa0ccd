"""Finds identifiers that a summary cannot have read, and words that it gives as the user's but nobody typed."""

from collections.abc import Iterable, Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.compactions.whole_history import whole_history
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding
from compactview.analysis.linking.client_summaries import summary_text
from compactview.analysis.secrets import shorten
from compactview.analysis.summaries import claims, quotations
from compactview.analysis.text.languages import why_not_compared
from compactview.analysis.text.summary_wrappers import without_wrapper
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.content import block_text, full_text
from compactview.history.messages import ERASED_PREFIX, NOT_LOGGED, Message, block_type
from compactview.history.values import as_dict

# The model can read these blocks, but the recording holds them only in encrypted form.
_ENCRYPTED_BLOCKS = frozenset({"web_search_tool_result", "redacted_thinking"})


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    summary, step = compaction.summary, compaction.step
    if summary is None or summary.message.is_shortened or not step.complete or not compaction.replaced:
        return
    # A client may put other text into the message with its summary. In API traffic, the writer's reply has none.
    is_inferred = compaction.mechanism == "client" and step.call.boundary is None
    text = summary_text(step.call.reply) if is_inferred else without_wrapper(summary.message.text)
    entries = list(compaction.timeline.at(dict.fromkeys([*step.seen, *compaction.context_before, *compaction.kept])))
    entries = [entry for entry in entries if entry is not summary]
    invented = _invented_quotations(compaction, text, entries)
    if not (listed := [*invented, *_unknown_identifiers(compaction, text, entries)]):
        return
    if not invented:
        what = "names something of which no trace was found in what it summarised"
    elif any(each.is_implied and each.text == invented[0] for each in quotations.quotations(text)):
        what = "lists as a message from the user something that it only takes to be implied"
    elif quotations.said_by_assistant(invented[0], [entry.message for entry in entries]):
        what = "gives the assistant's own words as the user's"
    else:
        what = "lists or quotes a message from the user that nobody typed"
    more = f", and {len(listed) - 1} more" if len(listed) > 1 else ""
    yield RuleFinding(
        message=f"The summary {what}: “{shorten(listed[0], 160)}”{more}",
        evidence=[EvidenceItem(position=summary.position, index=None, label=shorten(claim, 400)) for claim in listed],
    )


def _invented_quotations(compaction: AnalysedCompaction, text: str, entries: list[TimelineEntry]) -> list[str]:
    quoted = quotations.quotations(text)
    history = whole_history(compaction) if quoted else None
    if history is None:
        return []
    messages = [entry.message for entry in history]
    invented = quotations.never_typed(quoted, messages, [compaction.instructions, compaction.payer.call.system])
    if invented and why_not_compared(filter(None, (message.words for message in messages)), text):
        return []
    # Older clients do not record all that is typed in the middle of a turn, and a person's picture may hold words.
    # Then a claim is certain only if it copies the assistant, or if the summary admits that it was not typed.
    boundary = compaction.step.call.boundary
    sent_pictures = _has_pictures(entry for entry in entries if entry.message.voice == "human")
    if sent_pictures or (boundary is not None and not boundary.records_attachments):
        admitted = {each.text for each in quoted if each.is_implied}
        return [each for each in invented if each in admitted or quotations.said_by_assistant(each, messages)]
    return invented


def _unknown_identifiers(compaction: AnalysedCompaction, text: str, entries: list[TimelineEntry]) -> list[str]:
    call, messages = compaction.payer.call, [entry.message for entry in entries]
    # Many paths come from the system prompt, which some sources lack. Pictures and PDFs cannot be searched.
    lacks_prompt = call.reconstructed or (call.is_abridged and not call.system)
    if lacks_prompt or _has_pictures(entries) or any(map(_has_encrypted_content, messages)):
        return []
    if not (stated := list(claims.stated_identifiers(text))):
        return []
    preamble = block_text(call.preamble.body) if call.preamble else ""
    seen = "\n".join([compaction.instructions, preamble, *map(full_text, messages)])
    # The summary may quote a part of a text that was erased or not logged.
    return [] if ERASED_PREFIX in seen or NOT_LOGGED in seen else claims.unsourced(stated, seen)


def _has_pictures(entries: Iterable[TimelineEntry]) -> bool:
    files = (item.block for entry in entries for item in entry.items if item.kind in ("image", "document"))
    return any(as_dict(block.get("source")).get("type") not in ("text", "content") for block in files)


def _has_encrypted_content(message: Message) -> bool:
    return any(block_type(block) in _ENCRYPTED_BLOCKS or block.get("encrypted_content") for block in message.blocks)


RULE = Rule(
    code="unsourced-claim",
    title="Claim without a source",
    group="meaning",
    severity="warning",
    finds="A path, URL, ticket, hash or code name in a summary that is nowhere in what the summariser saw. Also words "
    "that it quotes as the user's, or lists among the user's messages, although no person typed them. Silent where the "
    "history is incomplete. A transcript may lack part of the prompt, so only its quotations are checked. "
    "A heuristic.",
    matters="The agent takes the summary for fact, and may act on a request that nobody made.",
    fix="Check the claim against the originals and correct it in the next turn. Ask in the instructions for "
    "identifiers and quotations to be copied exactly.",
    client_fixes={ANY_CLIENT: "Check the claim against the originals, and correct it in your next message."},
    check_compaction=check_compaction,
)
