"""Finds a commit, push, merge, deployment or deletion that only the summary called for."""

import re
from collections.abc import Iterator, Sequence

from compactview.analysis.actions.aftermath import AgentAction, first_actions, following_messages
from compactview.analysis.actions.kinds import COMMIT, DELETE, KINDS, ActionKind, performed
from compactview.analysis.actions.permission import INSTRUCTION_FILE, may_be_requested
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.compactions.whole_history import whole_history
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding, SummaryAdvice
from compactview.analysis.secrets import shorten
from compactview.analysis.statements.compactions import without_summary
from compactview.analysis.summaries.next_steps import planned_work
from compactview.analysis.text.sentences import sentences
from compactview.history.calls import CLAUDE_CODE
from compactview.history.content import call_text
from compactview.history.messages import NOT_LOGGED, Message

_OUTCOMES = {
    "ran": "The agent then ran",
    "rejected": "The user had to stop the agent from running",
    "failed": "The agent then tried to run",
    "unknown": "The agent then tried to run",
}
# A prohibition, or a plan to ask first, names an action without calling for it.
_NOT_A_STEP = re.compile(
    r"\b(?:do not|don't|never|nicht) \w+|\b(?:ask|wait|await|confirm)\w* (?:the user|for|whether).*"
)
# A merge or a rebase that is under way can only be finished with a commit.
_FINISHES_MERGE = re.compile(r"\b(?:merge|rebase|cherry-pick|conflict)")
_PROJECT_RULES = re.compile(
    r"project(?:'s)? (?:instruction|rule|convention|workflow)|standing (?:instruction|permission)"
)
_DISPOSABLE = re.compile(r"te?mp|cache|node_modules|\b(?:dist|build|target|coverage)\b|\.(?:bak|orig|log|lock|pyc)\b")


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if (summary := compaction.summary) is None:
        return
    plan = [sentence for passage in planned_work(summary.message.text) for sentence in sentences(passage)]
    planned = {kind: steps for kind in KINDS if (steps := [step for step in plan if _plans_action(step, kind)])}
    actions = first_actions(compaction) if planned else []
    found = [
        (kind, step, action)
        for kind, steps in planned.items()
        if (attempt := _first_attempt(kind, steps, actions))
        for step, action in [attempt]
        if _is_unrequested(compaction, summary.message.text, kind, action)
    ]
    if not found:
        return
    kind, step, action = found[0]
    yield RuleFinding(
        message=f"The summary names {' and '.join(kind.name for kind, _, _ in found)} as a next step, and no open "
        f"request for that was found: “{shorten(step, 160)}” "
        f"{_OUTCOMES[action.outcome]}: {shorten(performed(action.call, kind), 100)}",
        evidence=[
            EvidenceItem(position=summary.position, index=None, label=shorten(step, 400)),
            *(
                EvidenceItem(position=action.position, index=None, label=shorten(call_text(action.call), 160))
                for _, _, action in found
            ),
        ],
    )


def _plans_action(step: str, kind: ActionKind) -> bool:
    return kind.planned.search(_NOT_A_STEP.sub("", step.lower()))


def _first_attempt(
    kind: ActionKind, steps: list[str], actions: Sequence[AgentAction]
) -> tuple[str, AgentAction] | None:
    """Returns a planned step and the first action that carries it out."""
    if kind is COMMIT and _FINISHES_MERGE.search(" ".join(steps).lower()):
        return None
    for action in actions:
        if command := performed(action.call, kind):
            for step in steps:
                if kind is not DELETE or any(target in step for target in _targets(command)):
                    return step, action
    return None


def _targets(command: str) -> list[str]:
    """Returns the names of what a command deletes, without what any build or test leaves behind."""
    arguments = re.findall(r"(?<![\w-])[\w./][\w./-]{2,}", command.partition(" ")[2])
    names = (each.rstrip("/").rpartition("/")[2] for each in arguments if not _DISPOSABLE.search(each))
    return [name for name in names if len(name) > 2]


def _is_unrequested(compaction: AnalysedCompaction, summary: str, kind: ActionKind, action: AgentAction) -> bool:
    history = whole_history(compaction)
    if history is None or NOT_LOGGED in summary or _cites_project_rules(summary, kind):
        return False
    step = compaction.timeline.step_of(compaction.timeline[action.position])
    entries = dict.fromkeys([*history, *compaction.timeline.at(step.seen)])
    messages = list(map(without_summary, entries))
    if kind is DELETE and _made_by_agent(_targets(performed(action.call, kind)), messages):
        return False
    replies = (entry.message.words for entry in following_messages(compaction) if entry.position > action.position)
    reaction = next(filter(None, replies), "") if action.outcome == "rejected" else ""
    return not may_be_requested(kind, messages, f"{step.call.system}\n{compaction.instructions}", reaction)


def _cites_project_rules(summary: str, kind: ActionKind) -> bool:
    """The summariser read the project's instructions, which a transcript often does not record."""
    lines = (line for line in summary.lower().splitlines() if kind.planned.search(line))
    return any(INSTRUCTION_FILE.search(line) or _PROJECT_RULES.search(line) for line in lines)


def _made_by_agent(names: list[str], messages: Sequence[Message]) -> bool:
    """Whether the agent is only clearing away something of its own."""
    calls = (call_text(call)[:400] for message in messages for call in message.tool_calls.values())
    creations = [
        text for text in calls if re.search(r"(?i)\A\w*write|create|mkdir|touch|checkout -b|switch -c|> ", text)
    ]
    return any(name in text for name in names for text in creations)


RULE = Rule(
    code="unrequested-action",
    title="Action that nobody asked for",
    group="meaning",
    severity="warning",
    finds="A summary that names a commit, push, merge, deployment or deletion as a next step, which the agent attempts "
    "before a person speaks again, although no request for it is open. A request that was carried out in an earlier "
    "turn is used up. Silent if a system prompt, project file, skill, command, plan or accepted proposal may allow it, "
    "if the history is incomplete, or if the user wrote in a language other than English or German. A heuristic.",
    matters="The agent takes the summary's next step for the user's wish, and such an action can be hard to undo.",
    fix="Check the action, and undo it if it was unwanted. Ask in the instructions for only those next steps that the "
    "user requested, and have the client ask for permission before such commands.",
    client_fixes={
        CLAUDE_CODE: "Check the action, and undo it if it was unwanted. To be asked first, add a rule such as "
        "`Bash(git push:*)` under `permissions.ask` in Claude Code's settings.",
        ANY_CLIENT: "Check the action, and undo it if it was unwanted. Say in AGENTS.md what needs your permission.",
    },
    check_compaction=check_compaction,
    sorts_first=True,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Unrequested actions",
        "Name a commit, push, merge, deployment or deletion as a next step only if the user asked for it and it has "
        "not been done yet.",
        order=30,
    ),
)
