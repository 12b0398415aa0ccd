"""Builds the request for a trial from a recorded compaction, and estimates what it will cost."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.rules.beta_missing import ON_DEMAND
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.calls import Call
from compactview.history.content import full_text, items
from compactview.history.messages import NOT_LOGGED, Message
from compactview.history.usage import Tokens, Usage
from compactview.history.values import Json, as_count, as_dict, as_dicts, as_text, canonical, encode, public_id
from compactview.pricing.bills import Cost, rates_for
from compactview.pricing.price_lists import PriceList
from compactview.repair.resume import NextRequest, turns
from compactview.repair.resume.last_call import preamble_step
from compactview.repair.resume.parameters import DEFAULT_MAX_TOKENS, betas_for

# An image or a page of a document takes roughly this many tokens.
_TOKENS_PER_FILE = 1600
_USUAL_SUMMARY_TOKENS = 1000


class CannotTry(Exception):
    """No trial can be built for this compaction. The message gives the reason and is shown to the user."""


class Choices(NamedTuple):
    """The settings that the user chooses for a trial."""

    model: str
    max_tokens: int
    instructions: str
    # How many messages to summarise. The rest are the tail.
    cut: int
    # Send the earlier summary as plain text, because the API would refuse its signed block.
    summary_as_text: bool = False


class CostEstimate(NamedTuple):
    input: int
    # Costs in nano-dollars, or None if the model has no price. `likely` assumes a summary as long as the recorded one,
    # and `highest` that all of `max_tokens` is used.
    likely: int | None
    highest: int | None


class TrialBuilder:
    """Builds trial requests from the history of one compaction. Raises CannotTry if that history is unusable.

    `history` holds the messages that were summarised, followed by the tail that was kept. A cut is the number of those
    messages to summarise: `cuts` lists the valid ones, and `recorded_cut` is the one that the client used.
    """

    def __init__(self, compaction: AnalysedCompaction) -> None:
        if compaction.mechanism == "context-edit":
            raise CannotTry("Clearing tool results writes no summary, so there is nothing to try again.")
        self.compaction, self.call = compaction, compaction.step.call
        before = list(compaction.context_before)
        replaced = list(compaction.replaced) or before
        tail = before[before.index(replaced[-1]) + 1 :] if replaced and replaced[-1] in before else []
        self.history = [
            entry for entry in compaction.timeline.at(replaced + tail) if not _is_null_block(entry, compaction.index)
        ]
        self._preamble = preamble_step(compaction.step).call.preamble
        if not self.history:
            raise CannotTry("The history before this compaction is not in the recording.")
        if any(message.is_missing for message in (self._preamble, *(e.message for e in self.history)) if message):
            raise CannotTry("Some of this history has been purged from the archive.")
        if any(NOT_LOGGED in canonical(entry.message.body) for entry in self.history):
            raise CannotTry("The gateway did not log all of this history.")
        self.cuts = cut_points([entry.message for entry in self.history])
        if not self.cuts:
            raise CannotTry("No part of this history can be summarised: it holds no finished turn.")
        self.recorded_cut = len(self.history) - len(tail)

    @property
    def as_recorded(self) -> Choices:
        """The choices that repeat the recorded compaction as closely as the API allows."""
        return Choices(
            as_text(self.call.parameters.get("model")) or self.call.model,
            as_count(self.call.parameters.get("max_tokens")) or DEFAULT_MAX_TOKENS,
            self.compaction.instructions,
            self.nearest_cut(self.recorded_cut),
        )

    def nearest_cut(self, count: int) -> int:
        """Return the last valid cut at or before `count`, or the first valid cut if there is none."""
        return max((cut for cut in self.cuts if cut <= count), default=self.cuts[0])

    @property
    def opens_with_signed_block(self) -> bool:
        return _original(self.history[0], self.compaction.index).is_signed

    def request(self, choices: Choices) -> NextRequest:
        """Build the request.

        It reuses only the recorded parameters that affect a summary or the region it is written in.
        """
        given = self.call.parameters
        body: Json = {"model": choices.model, "max_tokens": choices.max_tokens, "compaction": {"type": "summarize"}}
        if choices.instructions.strip():
            body["compaction"]["instructions"] = choices.instructions
        optional = {"inference_geo": given.get("inference_geo"), **self._system_and_tools()}
        if choices.model == self.as_recorded.model:
            effort = as_dict(given.get("output_config")).get("effort")
            optional |= {"thinking": given.get("thinking"), "output_config": effort and {"effort": effort}}
        body |= {name: value for name, value in optional.items() if value}
        messages = [self._as_sent(entry, choices) for entry in self.history[: choices.cut]]
        # Thinking is bound to one model and one exact history, and the API refuses it after any other.
        history = turns.without(turns.bodies(messages), turns.THINKING)
        body["messages"] = turns.paired(history)[0]
        # A recording can hold half of a surrogate pair, which the SDK cannot encode, so it is replaced.
        return with_betas(json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")), self.call)

    def differences(self, choices: Choices) -> list[str]:
        """Describe how the trial's input differs from the recorded compaction's, apart from the user's choices."""
        sent = self.history[: choices.cut]
        blocks = [block for entry in sent for block in entry.message.blocks]
        summary_is_text = sent[0].message.block and self._as_sent(sent[0], choices).block is None
        tools = as_dicts(self._preamble.body.get("tools")) if self._preamble else []
        notes = {
            "The recording lacks part of this history, so the old summary had more to go on.": (
                not self.compaction.step.complete
            ),
            "A transcript holds neither the system prompt nor the tools, so none are sent.": (
                self.call.exchange is None and not self._preamble
            ),
            "The transcript gives the system prompt but no tools.": self.call.exchange is None and bool(self._preamble),
            "Thinking blocks are left out.": any(block.get("type") in turns.THINKING for block in blocks),
            "The earlier summary is sent as plain text.": summary_is_text,
            "MCP servers and their tools are left out.": any(map(_is_mcp_toolset, tools)),
        }
        return [note for note, applies in notes.items() if applies]

    def estimate_cost(self, choices: Choices, prices: PriceList) -> CostEstimate:
        """Estimate the trial's tokens and cost.

        Asking the API to count would send it the history before the user has agreed.
        """
        fixed = self._tokens_for(len(encode(self._system_and_tools())))
        sizes = [self._tokens_in(self._as_sent(entry, choices)) for entry in self.history]
        by_text = fixed + sum(sizes[: choices.cut])
        # The recorded token count is more exact than counting characters. Scale it to the part that is sent.
        by_usage = (self.compaction.tokens_before or 0) * by_text // max(1, fixed + sum(sizes))
        prompt = max(by_text, by_usage) + self._tokens_for(len(choices.instructions))
        usage = Usage(Tokens(), (), inference_geo=as_text(self.call.parameters.get("inference_geo")))
        today = replace(
            self.call, model=choices.model, parameters={}, url="", usage=usage, started_at=datetime.now(UTC)
        )
        rates = rates_for(today, prices, prompt)
        if rates is None:
            return CostEstimate(prompt, None, None)
        old = self.compaction.summary
        outputs = (
            min(self._tokens_in(old.message) if old else _USUAL_SUMMARY_TOKENS, choices.max_tokens),
            choices.max_tokens,
        )
        return CostEstimate(prompt, *(sum(Cost.of(Tokens(prompt, output), rates)) for output in outputs))

    def _tokens_for(self, characters: int) -> int:
        return self.compaction.timeline.tokens.estimate(characters, self.compaction.before or self.compaction.step)

    def _tokens_in(self, message: Message) -> int:
        files = sum(item.kind in ("image", "document") for item in items(message))
        return self._tokens_for(len(full_text(message))) + files * _TOKENS_PER_FILE

    def _system_and_tools(self) -> Json:
        """Return the system prompt and tools without `cache_control`, since a cache write would exceed the estimate."""
        body = dict(self._preamble.body) if self._preamble else {}
        for name, value in body.items():
            if isinstance(value, list):
                body[name] = [_without_cache_control(part) for part in as_dicts(value) if not _is_mcp_toolset(part)]
        return body

    def _as_sent(self, entry: TimelineEntry, choices: Choices) -> Message:
        """Return a message of the history in the form in which the trial sends it."""
        if entry.message.block is not None:
            given = _original(entry, self.compaction.index)
            if entry is self.history[0] and given.is_signed and not choices.summary_as_text:
                return Message({"role": "assistant", "content": [given.message.block]})
            # An unsigned block belongs to threshold compaction, which this request may not ask for.
            return Message({"role": "user", "content": f"Summary of the conversation so far:\n\n{given.message.text}"})
        cleared = entry.position in self.compaction.step.cleared
        return (
            turns.from_transcript(entry.message, cleared=cleared)
            if cleared or self.call.reconstructed
            else entry.message
        )


def with_betas(body: Json, recorded: Call) -> NextRequest:
    """Pair a request body with the beta flags that it needs, including the one for on-demand compaction."""
    return NextRequest(body, list(dict.fromkeys([ON_DEMAND, *betas_for(body, recorded)])))


def fingerprint(request: NextRequest) -> str:
    """Return a hash of the request, used to check that the user sends what the preview showed."""
    return public_id(encode(request))


def _original(entry: TimelineEntry, index: CompactionIndex) -> TimelineEntry:
    """Return the compaction block as the API gave it, even if the client altered it. Other entries are unchanged."""
    writer = index.that_wrote(entry) if entry.message.block else None
    return (writer and writer.summary) or entry


def _is_null_block(entry: TimelineEntry, index: CompactionIndex) -> bool:
    """Return whether this is the empty block that a failed compaction leaves behind."""
    return entry.message.block is not None and not _original(entry, index).message.text


def _is_mcp_toolset(tool: Json) -> bool:
    return tool.get("type") == "mcp_toolset"


def _without_cache_control(part: Json) -> Json:
    return {name: value for name, value in part.items() if name != "cache_control"}


def cut_points(history: Sequence[Message]) -> list[int]:
    """Return each number of messages after which the history can be split into a part to summarise and a tail."""
    points = []
    unanswered: set[str] = set()
    running: set[str] = set()
    said_something = False
    for count, message in enumerate(history, 1):
        # Once the assistant speaks again, its earlier tool calls will never be answered, so stop waiting for them.
        if message.voice == "assistant" and history[count - 2].role == "user":
            unanswered.clear()
        unanswered = (unanswered | message.tool_calls.keys()) - message.tool_results.keys()
        running = turns.still_running(running, message.blocks)
        said_something = said_something or (message.voice not in ("system", "summary") and bool(message.blocks))
        following = history[count].role if count < len(history) else None
        # A tail that opens with a system message, or in the middle of a turn, loses its thinking.
        if said_something and not unanswered and not running and following not in ("system", message.role):
            points.append(count)
    return points
