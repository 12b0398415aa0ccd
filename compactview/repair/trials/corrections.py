"""Works out how the request of a failed compaction should be changed so that it succeeds."""

from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from compactview.analysis.rules import RULES
from compactview.analysis.rules.conflicting_parameters import MAX_INSTRUCTIONS, conflicts
from compactview.history.text import counted
from compactview.history.values import Json, as_dict, as_dicts, as_text
from compactview.repair.resume import NextRequest, turns
from compactview.repair.resume.parameters import DEFAULT_MAX_TOKENS, betas_for, parameters_of
from compactview.repair.trials.failures import is_too_long, refuses_block
from compactview.repair.trials.requests import Choices, TrialBuilder, with_betas

# When a history was too long, the corrected request keeps this share of it.
_SHORTENED_SHARE = 0.7


class Correction(NamedTuple):
    # One sentence for each change. The list is empty if no change is known to help.
    changes: list[str]
    choices: Choices
    request: NextRequest


def correct(builder: TrialBuilder, suggested: str, codes: Collection[str]) -> Correction:
    """Return the corrected request, with a description of each change.

    `suggested` holds instructions that forbid tool calls. `codes` are the codes of the findings on the failed call.
    """
    choices, changes = builder.as_recorded, []
    for change, values in _changes(builder, suggested):
        choices = choices._replace(**values)
        changes.append(change)
    if builder.compaction.mechanism == "threshold":
        return Correction(changes, choices, _threshold_request(builder, choices))
    corrected = [rule for code, rule in RULES.items() if code in codes and rule.correction]
    rebuilds_messages = any(rule.correction_rebuilds_messages for rule in corrected)
    changes += [rule.correction for rule in corrected]
    refused = conflicts(builder.call, carries_signed_block=False)
    changes += [f"Left out: {conflict}." for conflict in refused if "not allowed" in conflict]
    trial = builder.request(choices).body
    body = _without_conflicts(parameters_of(builder.compaction.step, signed=True)[0])
    body |= {name: trial[name] for name in ("max_tokens", "compaction", "messages")}
    call = builder.call
    if call.context and not (rebuilds_messages or choices.summary_as_text or call.thread_parent):
        # The messages were not at fault. Reuse them exactly as they were sent, so their thinking blocks stay valid.
        sent = [part for message in call.context.messages() for part in message.parts]
        body["messages"] = turns.bodies(sent[: len(sent) - (builder.recorded_cut - choices.cut)])
    return Correction(changes, choices, with_betas(body, call))


def _changes(builder: TrialBuilder, suggested: str) -> Iterator[tuple[str, Json]]:
    """Yield each change that addresses the failure, as a sentence for the user and the `Choices` fields to set."""
    compaction, error, recorded = builder.compaction, builder.call.error, builder.as_recorded
    reason = compaction.stop_reason if compaction.mechanism == "on-demand" else ""
    if reason == "tool_use" or (compaction.mechanism == "threshold" and compaction.stop_reason != "refusal"):
        yield "The instructions forbid tool calls.", {"instructions": suggested}
    elif len(recorded.instructions) > MAX_INSTRUCTIONS:
        yield f"The instructions are within {MAX_INSTRUCTIONS:,} characters.", {"instructions": suggested}
    if compaction.mechanism == "threshold":
        return
    if reason == "max_tokens":
        raised = max(2 * recorded.max_tokens, DEFAULT_MAX_TOKENS)
        yield f"max_tokens is raised from {recorded.max_tokens:,} to {raised:,}.", {"max_tokens": raised}
    if error and refuses_block(error) and not builder.compaction.index.that_wrote(builder.history[0]):
        yield "The earlier summary is sent as text: its intact block was not recorded.", {"summary_as_text": True}
    too_large = error and (is_too_long(error) or error.code == "compaction_too_many_tool_references")
    shorter = too_large or reason == "model_context_window_exceeded"
    cut = builder.nearest_cut(_messages_within(builder, _SHORTENED_SHARE)) if shorter else recorded.cut
    if cut < builder.recorded_cut:
        why = "so that it fits" if shorter else "on a finished turn"
        yield (
            f"It stops {counted(builder.recorded_cut - cut, 'message')} earlier, {why}. Keep the rest as a tail.",
            {"cut": cut},
        )


def _messages_within(builder: TrialBuilder, share: float) -> int:
    """Return how many messages from the start of the history fit in this share of its size."""
    sizes = [entry.message.size for entry in builder.history[: builder.recorded_cut]]
    room = share * sum(sizes)
    return sum(total <= room for total in accumulate(sizes))


def _without_conflicts(parameters: Json) -> Json:
    """Return the parameters without those that the API refuses in an on-demand compaction request."""
    forced = ["tool_choice"] if as_dict(parameters.get("tool_choice")).get("type") in ("any", "tool") else []
    forbidden = {"context_management", "stop_sequences", "output_config", *forced}
    output = {name: value for name, value in as_dict(parameters.get("output_config")).items() if name != "format"}
    allowed = {name: value for name, value in parameters.items() if name not in forbidden}
    return allowed | ({"output_config": output} if output else {})


def _threshold_request(builder: TrialBuilder, choices: Choices) -> NextRequest:
    """Return the recorded threshold compaction request with the chosen instructions."""
    body = parameters_of(builder.compaction.step, signed=False)[0]
    management = as_dict(body.get("context_management"))
    edits = [
        edit | {"instructions": choices.instructions or None}
        if as_text(edit.get("type")).startswith("compact_")
        else edit
        for edit in as_dicts(management.get("edits"))
    ]
    messages = turns.bodies(entry.message for entry in builder.history)
    body |= {"context_management": management | {"edits": edits}, "messages": messages}
    return NextRequest(body, betas_for(body, builder.call))
