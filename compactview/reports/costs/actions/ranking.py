"""Gathers the actions for a selection and ranks them. No dollar is counted under two, so their savings add up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from compactview.pricing.money import NANO
from compactview.reports.costs.actions import trims
from compactview.reports.costs.actions.action import Action
from compactview.reports.costs.actions.settings import LEAST_SAVING, WANTED, SettingsAdvice
from compactview.reports.costs.actions.waste import waste_actions, waste_by_conversation
from compactview.reports.costs.clients import Client
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.replaying import Replayed, Replayer
from compactview.reports.selection import Selection

MAX_ACTIONS = 5
# Replaying more calls than this takes many seconds, so it is done only where somebody asks for the actions.
MAX_CALLS_UNASKED = 100_000
_CENT = NANO // 100
# An action names its client, unless that has this share of the spend.
_NEARLY_ALL = 0.9


def what_to_change(ledger: Ledger) -> list[Action]:
    """Returns the actions that save a hundredth of the spend or more, the largest saving first."""
    least = max(_CENT, LEAST_SAVING * ledger.spend.total)
    actions = _within_causes(_candidates(ledger.selection), Counter(asdict(ledger.spend.causes)))
    paying = (action for action in actions if action.saving >= least)
    return sorted(paying, key=lambda action: -action.saving)[:MAX_ACTIONS]


def is_quick(ledger: Ledger) -> bool:
    return ledger.spend.calls <= MAX_CALLS_UNASKED


def _candidates(selection: Selection) -> Iterator[Action]:
    waste = waste_by_conversation(selection)
    wasted = Counter({conversation: found.cost for conversation, found in waste.items()})
    by_client: dict[Client, list[Replayed]] = defaultdict(list)
    for each in Replayer(selection).replay(WANTED):
        by_client[each.client].append(each)
    paid = {client: sum(each.paid for each in replayed) for client, replayed in by_client.items()}
    for client, replayed in by_client.items():
        advice = SettingsAdvice(selection, replayed, wasted)
        actions = [*advice.actions(), *trims.trim_preamble(selection, replayed, wasted)]
        actions += trims.trim_output(selection, client, advice.history_left(), wasted)
        is_main = paid[client] > _NEARLY_ALL * sum(paid.values())
        for action in actions:
            yield action if is_main else replace(action, title=f"{action.title} ({client.name})")
    yield from waste_actions(selection, waste)


def _within_causes(actions: Iterable[Action], left: Counter[str]) -> Iterator[Action]:
    """Limits each saving to what is left of its causes, beginning with the actions that draw on the fewest.

    This cuts a saving only at the edges of the model, as when leaving long-prompt rates makes output cheaper too.
    """
    for action in sorted(actions, key=lambda action: len(action.causes)):
        saving = 0
        for cause in action.causes:
            taken = max(0, min(left[cause], action.saving - saving))
            left[cause] -= taken
            saving += taken
        yield replace(action, saving=saving)
