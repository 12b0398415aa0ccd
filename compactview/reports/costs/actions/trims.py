"""The actions that send less: a shorter preamble, and less output from one tool."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from compactview.analysis.context import kinds
from compactview.analysis.secrets import mask
from compactview.history.text import counted
from compactview.reports.costs.actions.action import Action, about, link_to
from compactview.reports.costs.clients import Client
from compactview.reports.costs.replaying import Replayed
from compactview.reports.selection import Selection

# Nothing in a log says how much is needless, so both actions assume that a quarter is.
_TRIMMED = 0.25
_SMALLEST_TRIM = 1000


def trim_preamble(selection: Selection, replayed: Sequence[Replayed], wasted: Counter[str]) -> Iterator[Action]:
    """Yields the action for the project where it saves most. `replayed` are the conversations of one client."""
    names = dict(selection.conversations().values_list("pk", "project__name"))
    projects: dict[str, list[Replayed]] = defaultdict(list)
    for each in replayed:
        if each.first_prompt and each.id in names:
            projects[names[each.id]].append(each)
    found = (_preamble_action(selection, name, conversations, wasted) for name, conversations in projects.items())
    yield from sorted(filter(None, found), key=lambda action: -action.saving)[:1]


def _preamble_action(
    selection: Selection, project: str, replayed: Sequence[Replayed], wasted: Counter[str]
) -> Action | None:
    client = replayed[0].client
    # A first prompt also holds what the user pasted, so the smaller ones are nearer to the preamble alone.
    size = min(sorted(each.first_prompt for each in replayed)[len(replayed) // 4], client.max_preamble)
    trim = int(round(_TRIMMED * (size - client.own_preamble), -2))
    if trim < _SMALLEST_TRIM:
        return None
    savings = (round(trim * each.preamble_price) - wasted[each.id] for each in replayed if each.first_prompt >= size)
    own = f" beyond the client's own {client.own_preamble:,} tokens or so" if client.own_preamble else ""
    return Action(
        "trim-preamble",
        title=f"Trim {trim:,} tokens from the preamble in project {mask(project)}",
        saving=sum(max(0, saving) for saving in savings),
        causes=("preamble",),
        how=client.trim_preamble,
        evidence=f"Most of its {counted(len(replayed), client.noun)} start with at least {size // 1000 * 1000:,} "
        "tokens, which every call sends again.",
        link=link_to("costs", selection, project=project, cause="preamble"),
        assumption=f"A quarter of the preamble{own} can go.",
    )


def trim_output(selection: Selection, client: Client, left: dict[str, float], wasted: Counter[str]) -> Iterator[Action]:
    """Yields the action for the dearest tool. `left` is the share of each history that the other actions leave."""
    costs: dict[str, Counter[str]] = defaultdict(Counter)
    for conversation, by_kind in selection.rollups().values_list("conversation", "carrying_costs").iterator():
        if conversation in left:
            for kind in filter(kinds.is_tool, by_kind):
                costs[kind][conversation] += by_kind[kind]
    remaining = Counter(
        {
            kind: round(sum(max(0, left[id] * cost - wasted[id]) for id, cost in own.items()))
            for kind, own in costs.items()
        }
    )
    for kind, cost in remaining.most_common(1):
        name, paid = mask(kinds.name_of(kind)), about(costs[kind].total())
        after = f", and would still cost {about(cost)} after the other changes" if about(cost) != paid else ""
        yield Action(
            "trim-output",
            title=f"Trim the {name[0].lower()}{name[1:]}",
            saving=round(_TRIMMED * cost),
            causes=("history",),
            how=client.trim_output.get(kind, client.trim_other_output),
            evidence=f"Sending them again on later calls cost about {paid}{after}.",
            link=link_to("costs", selection) + "#dearest",
            assumption="A quarter of these results can go, without more calls.",
        )
