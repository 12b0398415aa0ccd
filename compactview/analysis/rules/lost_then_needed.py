"""Finds tool calls that the agent repeated, or that failed, because a compaction had removed what it knew."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compactview.analysis.actions.aftermath import following_messages
from compactview.analysis.actions.kinds import commands, writes
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.analysis.summaries.tasks import is_list_tool
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.calls import CLAUDE_CODE
from compactview.history.content import block_text, call_text, file_path
from compactview.history.text import counted
from compactview.history.values import Json, as_dict, as_text, canonical

# A shorter result, such as "ok", only acknowledges the call.
_INFORMATIVE = 12
# Any other shell command runs something or checks its state, and an agent repeats those whatever it remembers.
_READING_COMMAND = re.compile(
    r"(?:cat|head|tail|sed -n|grep|rg|find|tree|jq|wc|sort|uniq|cut|cd|echo|man|git (?:show|blame|grep)"
    r"|gh (?:issue|pr) view)(?: |\Z)(?!.*(?:\.log\b| >))"
)
_ROUTINE_TOOL = re.compile(
    r"(?:\b|_|(?=[A-Z]))(?i:tests?|lint|build|format|check|typecheck|diagnostics|status|diff|output|wait|poll|screenshot"
    r"|snapshot|navigate|skill)(?![a-z])|ToolSearch"
)
_NOT_READ = re.compile(r"has not been read yet|must read (?:the )?file", re.IGNORECASE)


class _ToolUse(NamedTuple):
    id: str
    call: Json
    result: str
    failed: bool
    position: int

    @property
    def asked(self) -> str:
        given = as_dict(self.call.get("input"))
        # The description is ignored, because the model words it differently each time it runs the same command.
        return canonical([self.call.get("name"), {name: given[name] for name in given if name != "description"}])

    @property
    def path(self) -> str:
        given = as_dict(self.call.get("input"))
        return file_path(given) or as_text(given.get("path"))

    @property
    def is_lookup(self) -> bool:
        call = self.call
        if self.failed or writes(call) or is_list_tool(call) or _ROUTINE_TOOL.search(as_text(call.get("name"))):
            return False
        # A text editor tool has a verb such as "view" in its `command`.
        return bool(self.path) or all(map(_READING_COMMAND.match, commands(call)))


def _tool_uses(entries: Iterable[TimelineEntry]) -> Iterator[_ToolUse]:
    calls: dict[str, Json] = {}
    for entry in entries:
        calls |= entry.message.tool_calls
        for id_, result in entry.message.tool_results.items():
            if call := calls.get(id_):
                yield _ToolUse(id_, call, block_text(result), bool(result.get("is_error")), entry.position)


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if not (later := list(_tool_uses(following_messages(compaction)))):
        return
    earlier = list(_tool_uses(compaction.timeline.at(compaction.replaced.plus(compaction.kept))))
    refused, repeated = _refused_edits(earlier, later), _repeated(compaction, earlier, later)
    parts = []
    if refused:
        parts.append(
            f"After the swap, {counted(len(refused), 'edit')} failed because the file no longer counted as read: "
            f"{shorten(refused[0].path, 160)}"
        )
    if repeated:
        what = "a tool call" if len(repeated) == 1 else f"{len(repeated)} tool calls"
        parts.append(
            f"{'The agent also' if refused else 'After the swap the agent'} repeated {what} and got the same result"
            f"{'' if len(repeated) == 1 else ', among them'}: {shorten(call_text(repeated[0].call), 160)}"
        )
    labels = [(use, f"Refused: {as_text(use.call.get('name'))} {use.path}") for use in refused]
    labels += [(use, call_text(use.call)) for use in repeated]
    if labels:
        yield RuleFinding(
            message=". ".join(parts),
            evidence=[
                EvidenceItem(position=use.position, index=None, label=shorten(text, 160)) for use, text in labels
            ],
        )


def _refused_edits(earlier: list[_ToolUse], later: list[_ToolUse]) -> list[_ToolUse]:
    """Returns the edits that the client refused for a file which the agent had read or written before the swap."""
    known = {
        use.path
        for use in earlier
        if use.path and not use.failed and (use.call.get("name") in ("Read", "read") or writes(use.call))
    }
    return [use for use in later if use.failed and use.path in known and _NOT_READ.search(use.result[:200])]


def _repeated(compaction: AnalysedCompaction, earlier: list[_ToolUse], later: list[_ToolUse]) -> list[_ToolUse]:
    """Returns the summarised lookups that were made again with the same result."""
    last_before = {use.asked: use for use in earlier if use.is_lookup}
    first_after: dict[str, _ToolUse] = {}
    for again in later:
        if again.is_lookup:
            first_after.setdefault(again.asked, again)
    not_lost = (compaction.kept, compaction.uncertain, compaction.step.cleared)
    return [
        use
        for asked, again in first_after.items()
        if (use := last_before.get(asked)) and use.id != again.id
        if not any(use.position in places for places in not_lost)
        if len(use.result) >= _INFORMATIVE and use.result == again.result
    ]


RULE = Rule(
    code="lost-then-needed",
    title="Lost, then needed",
    group="meaning",
    severity="info",
    finds="A lookup from the summarised messages that is repeated after the swap with the same result, or an edit that "
    "is refused because its file no longer counts as read. Routine checks such as tests, lint and git status are left "
    "out, as are calls that write or only get an acknowledgement. A heuristic.",
    matters="The agent paid again for what it had known. It may also just have been checking for a change.",
    fix="Keep a longer tail, or name in the instructions what the summary should carry from such results.",
    client_fixes={
        CLAUDE_CODE: "Usually nothing. To keep a result, run `/compact` between tasks and name the result after it.",
        ANY_CLIENT: "Usually nothing. To lose less, compact between tasks.",
    },
    check_compaction=check_compaction,
    links_to_instructions=True,
)
