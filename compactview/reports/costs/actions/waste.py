"""Actions for the open findings that have a cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Max, Min, Sum

from compactview.analysis.rules import RULES
from compactview.history.text import counted
from compactview.reports.costs.actions.action import CONTEXT_CAUSES, Action, link_to
from compactview.reports.selection import Selection

_CODES = [code for code, rule in RULES.items() if rule.group in ("swap", "waste")]
_CAUSES = ("summaries", "cache_rebuilds", *CONTEXT_CAUSES, "new_content", "preamble")


class Waste(NamedTuple):
    code: str
    cost: int
    # The first and the last of its fixes in the alphabet, which differ if the findings are from different clients.
    fixes: list[str]


def waste_by_conversation(selection: Selection) -> dict[str, Waste]:
    """Returns only each conversation's dearest kind of finding, because two kinds can count the same dollars."""
    findings = selection.findings().open().filter(cost__gt=0, code__in=_CODES)
    sums = findings.values_list("conversation", "code").annotate(Min("fix"), Max("fix"), total=Sum("cost"))
    ordered = sums.order_by("total", "code")
    return {conversation: Waste(code, int(total), fixes) for conversation, code, *fixes, total in ordered}


def waste_actions(selection: Selection, wasted: dict[str, Waste]) -> Iterator[Action]:
    costs: dict[str, Counter[str]] = defaultdict(Counter)
    for conversation, (code, cost, _) in wasted.items():
        costs[code][conversation] = cost
    may_read = bool(costs) and selection.with_text().projects().exists()
    for code, found in sorted(costs.items()):
        rule, dearest = RULES[code], found.most_common(1)[0][0]
        yield Action(
            code,
            title=f"Fix: {rule.title[0].lower()}{rule.title[1:]}",
            saving=found.total(),
            causes=_CAUSES,
            how=rule.shared_fix(*(fix for conversation in found for fix in wasted[conversation].fixes)),
            evidence=f"Open in {counted(len(found), 'conversation')}. {rule.matters}",
            link=link_to("rule", selection, code) if may_read else link_to("costs", selection, conversation=dearest),
            assumption="The fix removes all that these findings cost.",
        )
