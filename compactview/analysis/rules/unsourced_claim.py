"""Finds identifiers and quotations in a summary that appear nowhere in what it summarised."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import EvidenceItem, Rule, RuleFinding
from compactview.analysis.linking.client_summaries import summary_text
from compactview.analysis.secrets import shorten
from compactview.analysis.summaries import claims
from compactview.analysis.summaries.wrappers import without_wrapper
from compactview.analysis.text.languages import why_not_compared
from compactview.history.content import block_text, full_text
from compactview.history.messages import ERASED_PREFIX, Message, block_type
from compactview.history.values import as_dict

# The model can read these blocks, but the recording holds them only in encrypted form.
_ENCRYPTED_BLOCKS = frozenset({"web_search_tool_result", "redacted_thinking"})


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    summary, step = compaction.summary, compaction.step
    if summary is None or not step.complete or not compaction.replaced:
        return
    # A client may put other text into the message with its summary. In API traffic, the writer's reply has none.
    is_inferred = compaction.mechanism == "client" and step.call.boundary is None
    text = summary_text(step.call.reply) if is_inferred else without_wrapper(summary.message.text)
    entries = list(compaction.timeline.at(dict.fromkeys([*step.seen, *compaction.context_before, *compaction.kept])))
    # Any claim could come from a picture or a PDF, whose content we cannot search.
    if any(
        _is_unreadable(item.block) for entry in entries for item in entry.items if item.kind in ("image", "document")
    ):
        return
    messages = [entry.message for entry in entries if entry is not summary]
    preamble = compaction.payer.call.preamble
    # Older clients do not record what the user typed in the middle of a turn, so quotations cannot be checked.
    boundary = step.call.boundary
    requests = claims.quoted_requests(text) if boundary is None or boundary.records_attachments else []
    # Identifiers are checked only if the system prompt was recorded, since many paths and hashes come from there.
    has_everything = not compaction.payer.call.sessions and not any(map(_has_encrypted_content, messages))
    stated = list(claims.stated_identifiers(text)) if has_everything else []
    if not requests and not stated:
        return
    seen = [compaction.instructions, block_text(preamble.body) if preamble else "", *map(full_text, messages)]
    # The summary may quote a part of an erased text.
    if any(ERASED_PREFIX in source for source in seen):
        return
    invented = [request for request in requests if not claims.is_quoted_from(request, seen)]
    if invented and why_not_compared(filter(None, (message.words for message in messages)), text):
        invented = []
    unknown = claims.unsourced(stated, "\n".join(seen))
    if listed := [*invented, *unknown]:
        what = "quotes a request" if invented else "names something"
        more = f", and {len(listed) - 1} more" if len(listed) > 1 else ""
        yield RuleFinding(
            message=f"The summary {what} of which no trace was found in what it summarised: "
            f"“{shorten(listed[0], 160)}”{more}",
            evidence=[
                EvidenceItem(position=summary.position, index=None, label=shorten(claim, 400)) for claim in listed
            ],
        )


def _is_unreadable(block: dict[str, object]) -> bool:
    return as_dict(block.get("source")).get("type") not in ("text", "content")


def _has_encrypted_content(message: Message) -> bool:
    return any(block_type(block) in _ENCRYPTED_BLOCKS or block.get("encrypted_content") for block in message.blocks)


RULE = Rule(
    code="unsourced-claim",
    title="Claim without a source",
    group="meaning",
    severity="warning",
    finds="A path, URL, ticket, hash, code name or quoted user request in a summary that is nowhere in what the "
    "summariser saw. Silent where the history is incomplete or holds pictures. A transcript lacks the system prompt, "
    "so at most its quotations are checked. A heuristic.",
    matters="The agent takes the summary for fact, and may act on a request that nobody made.",
    fix="Check the claim against the originals and correct it in the next turn. Ask in the instructions for "
    "identifiers and quotations to be copied exactly.",
    check_compaction=check_compaction,
)
