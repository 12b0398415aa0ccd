"""Makes a session's usage add up to the running totals in its `cost-state` lines.

What the totals grew by between two such lines, less the calls in between, went to calls that have no line: summaries,
titles, or subagents whose files are missing.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from compactview.history.calls import Call
from compactview.history.usage import UNLISTED, Iteration, Tokens
from compactview.sources.claude_code import stated_usage
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.claude_code.replies import Replies
from compactview.sources.claude_code.stated_usage import PLAUSIBLE, remainder, total

Totals = dict[str, Tokens]


class CostStates:
    def __init__(self, replies: Replies) -> None:
        self._replies = replies
        # The lines that may stand for a call, and the `cost-state` lines between them.
        self._lines: dict[File, list[Line]] = defaultdict(list)
        self._files_with_totals: set[File] = set()

    def add(self, line: Line) -> None:
        if line.kind in ("assistant", "compact_boundary", "cost-state"):
            self._lines[line.file].append(line)
        if line.kind == "cost-state":
            self._files_with_totals.add(line.file)

    def __bool__(self) -> bool:
        return bool(self._files_with_totals)

    def settle(self, calls: dict[str, Call]) -> None:
        """Replaces the calls to which the totals add something."""
        subagent_calls = _subagent_calls(calls)
        for file in sorted(self._files_with_totals, key=File.rank):
            before: Totals = {}
            last_reply = ""
            for own, now in self._periods(file, calls):
                keys = [each for key in own for each in (key, *subagent_calls.get(key, ()))]
                last_reply = next((key for key in reversed(own) if not calls[key].boundary), last_reply)
                growth = {
                    model: remainder(now.get(model, Tokens()), before.get(model, Tokens())) for model in now | before
                }
                if before and None not in growth.values():
                    _settle(calls, keys, {model: tokens for model, tokens in growth.items() if tokens}, last_reply)
                elif own:
                    # The client has just been started, and may have restored totals for calls that are elsewhere.
                    first = calls[own[0]]
                    is_new = first.complete and not first.follows and not first.boundary
                    _settle(calls, keys, now, last_reply if is_new else "", is_first=True)
                before = now

    def _periods(self, file: File, calls: Mapping[str, Call]) -> Iterator[tuple[list[str], Totals]]:
        """Yields the totals of each `cost-state` line, with the keys of the main agent's calls since the one before."""
        seen: set[str] = set()
        keys: list[str] = []
        for line in self._lines[file]:
            reply = self._replies.by_line.get(line.uuid)
            key = reply.first_line.uuid if reply else line.uuid
            if totals := stated_usage.running_totals(line.fields):
                yield keys, totals
                keys = []
            elif key in calls and key not in seen and not calls[key].agent:
                seen.add(key)
                keys.append(key)


def _subagent_calls(calls: Mapping[str, Call]) -> dict[str, list[str]]:
    """Returns the keys of the subagents' calls, by that of the main agent's latest call at the time."""
    dated = sorted((call.started_at, key) for key, call in calls.items() if call.started_at)
    main = [(time, key) for time, key in dated if not calls[key].agent]
    found: dict[str, list[str]] = defaultdict(list)
    for time, key in dated:
        if main and calls[key].agent:
            found[main[max(0, bisect_right(main, time, key=lambda each: each[0]) - 1)][1]].append(key)
    return found


def _recorded(calls: Iterable[Call]) -> Totals:
    parts: dict[str, list[Tokens]] = defaultdict(list)
    for call in calls:
        for entry in call.usage.iterations if call.usage else ():
            parts[entry.model or call.model].append(entry.tokens)
    return {model: total(tokens) for model, tokens in parts.items()}


def _settle(calls: dict[str, Call], keys: list[str], stated: Totals, rest_to: str, *, is_first: bool = False) -> None:
    """Shares out the tokens stated beyond these calls. Those that fit none are added to the call `rest_to`, if any."""
    recorded = _recorded(calls[key] for key in keys)
    rests = {}
    for model in sorted(stated | recorded):
        if (rest := remainder(stated.get(model, Tokens()), recorded.get(model, Tokens()))) is None:
            return  # The totals are not of these calls, or name their models differently.
        rests[model] = rest
    summaries = [key for key in keys if _is_unpaid_summary(calls[key])]
    context = max([0, *(call.usage.top_level.prompt for key in keys if (call := calls[key]).usage)])
    allowance = sum(PLAUSIBLE * max(context, _size(calls[key])) for key in summaries)
    if is_first and total(rests.values()).prompt > total(recorded.values()).prompt + allowance:
        rest_to = ""
    lacks_subagents = any(calls[key].unrecorded_subagents for key in keys)
    for model, rest in rests.items():
        own = {key: calls[key] for key in keys if calls[key].model == model}
        unpaid = [key for key in summaries if key in own]
        is_only_summary = len(unpaid) == 1 and not lacks_subagents and not any(map(stated_usage.is_open, own.values()))
        if is_only_summary and rest.output and rest.prompt <= allowance:
            calls[unpaid[0]] = replace(calls[unpaid[0]], usage=stated_usage.summary_usage(rest))
        elif rest_to and any(rest):
            shared, rest = ({}, rest) if unpaid or lacks_subagents else stated_usage.share_out(own, rest)
            calls.update({key: replace(calls[key], usage=usage) for key, usage in shared.items()})
            if any(rest) and _add_unlisted(calls, rest_to, model, rest):
                _mark_as_counted(calls, keys, unpaid)


def _is_unpaid_summary(call: Call) -> bool:
    boundary = call.boundary
    return bool(boundary and boundary.kind == "summary" and not call.usage and not boundary.is_in_unlisted_usage)


def _size(summary: Call) -> int:
    return (summary.boundary and summary.boundary.tokens) or 0


def _add_unlisted(calls: dict[str, Call], key: str, model: str, tokens: Tokens) -> bool:
    if usage := calls[key].usage:
        iterations = (*usage.iterations, Iteration(UNLISTED, model, tokens))
        calls[key] = replace(calls[key], usage=replace(usage, iterations=iterations))
    return usage is not None


def _mark_as_counted(calls: dict[str, Call], keys: list[str], summaries: list[str]) -> None:
    """These summaries and the missing subagents are in the total now, although their own costs remain unknown."""
    for key in keys:
        call = calls[key]
        if call.boundary and key in summaries:
            calls[key] = replace(call, boundary=replace(call.boundary, is_in_unlisted_usage=True))
        elif call.unrecorded_subagents:
            calls[key] = replace(call, unrecorded_subagents=0)
