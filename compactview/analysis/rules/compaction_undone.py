"""Finds a prompt that is back at its old size after a summary, although little was added to it."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.calls import CLAUDE_CODE
from compactview.pricing.money import dollars

# The prompt must be back at this share of its old size, and half of that size must be unexplained.
_NEAR_OLD_SIZE = 0.8
_LEAST_UNEXPLAINED_TOKENS = 10_000
# Both overstate what new content takes, so that a doubtful case gives no finding.
_BYTES_PER_TOKEN = 1.5
_TOKENS_PER_IMAGE = 5000


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    old_size = compaction.tokens_before
    if compaction.summary is None or not old_size:
        return
    later = sorted([*compaction.requests_with_summary, *compaction.requests_without_summary], key=lambda s: s.number)
    measured = [(step, step.tokens.prompt) for step in later if step.ordinary and step.tokens]
    for step, prompt in measured:
        if prompt < _NEAR_OLD_SIZE * old_size:
            continue
        extra = prompt - (_explained_tokens(compaction, step) or prompt)
        if extra < max(old_size / 2, _LEAST_UNEXPLAINED_TOKENS):
            continue
        affected = {step: prompt}
        for other, size in measured:
            if other.source in affected and size >= _NEAR_OLD_SIZE * prompt:
                affected[other] = size
        costs = [cost for each, size in affected.items() if (cost := _cost(each, extra / size)) is not None]
        paid = f" Sending the difference cost about {dollars(sum(costs))}." if costs else ""
        yield RuleFinding(
            message=f"The prompt had {old_size:,} tokens before the summary and is back at {prompt:,}, with no new "
            f"content to explain it.{paid}",
            step=step,
            cost=sum(costs) if costs else None,
            evidence=evidence([compaction.summary]),
        )
        return


def _explained_tokens(compaction: AnalysedCompaction, step: Step) -> int | None:
    """Return the most that the step's prompt should measure, or None if the recording cannot tell."""
    timeline, index = compaction.timeline, compaction.index
    # Usage that is not split into iterations adds up the prompts of all the server tools' steps.
    uses_server_tools = step.call.reply and any(b["type"] != "tool_use" for b in step.call.reply.tool_calls.values())
    if not step.complete or uses_server_tools or any(each.summary for each in index.attempted_by(step)):
        return None
    base = step.source
    if base is not None and base.ordinary and base.tokens and index.carried_by(base) is compaction:
        known = base.seen.plus(base.reply)
        if index.carried_by(step) is not compaction:
            # The old history is sent again in place of the summary. Another rule reports that for a threshold block.
            if compaction.mechanism == "threshold":
                return None
            known = known.plus(compaction.replaced)
        added = step.seen.without(known).plus(base.cleared.without(step.cleared))
    elif step is compaction.after and compaction.mechanism != "threshold":
        # The agent's first prompt shows how much the system prompt and the tools take at most.
        base = next((each for each in timeline.steps if each.call.agent == step.call.agent and each.tokens), None)
        added = step.seen
    else:
        return None
    if base is None or base.tokens is None or (new := _most_tokens(list(timeline.at(added)))) is None:
        return None
    preambles = [each.call.preamble.size if each.call.preamble else 0 for each in (base, step)]
    return base.tokens.prompt + base.tokens.output + new + int(max(0, preambles[1] - preambles[0]) / _BYTES_PER_TOKEN)


def _most_tokens(entries: list[TimelineEntry]) -> int | None:
    """Return an upper bound on the tokens of these messages, or None if one refers to a document of unknown size."""
    kinds = [item.kind for entry in entries for item in entry.items]
    if "document" in kinds:
        return None
    size = sum(entry.message.size for entry in entries)
    return int(size / _BYTES_PER_TOKEN) + kinds.count("image") * _TOKENS_PER_IMAGE


def _cost(step: Step, share: float) -> int | None:
    cost = step.bill.charges[step.reply_charges[-1]].cost if step.reply_charges else None
    return None if cost is None else round(min(1, share) * (cost.input + cost.cache_read + cost.cache_write))


RULE = Rule(
    code="compaction-undone",
    title="Compaction undone",
    group="swap",
    severity="warning",
    finds="A prompt that is back near its size from before a summary, with no new content to explain it. "
    "Its cost is the price of the unexplained part, in this call and in those that continue it.",
    matters="The old history is being sent again, typically after a resume. It is paid for on every call, and the "
    "next compaction comes at once.",
    fix="Compact again now. Save the history after the swap, and resume from that and not from the full record.",
    client_fixes={CLAUDE_CODE: "Run `/compact` again. If this keeps happening, update Claude Code."},
    check_compaction=check_compaction,
)
