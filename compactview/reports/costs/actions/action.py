"""One recommended change."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from compactview.analysis.secrets import mask
from compactview.pricing.money import NANO, dollars
from compactview.reports.selection import Selection

# The causes that a shorter context lowers.
CONTEXT_CAUSES = ("history", "cache_expired", "cache_broken")


@dataclass(frozen=True)
class Action:
    """Its texts are plain, apart from backticks around code. They quote no message, so any role may see them."""

    code: str
    title: str
    # In nano-dollars, over the selected calls, and beyond what the actions worked out before it save.
    saving: int
    # The causes whose cost it lowers.
    causes: tuple[str, ...]
    how: str
    evidence: str
    # The path of the page that shows the evidence.
    link: str
    assumption: str
    # What it costs besides money.
    price: str = ""


def link_to(route: str, selection: Selection, *args: str, **query: str) -> str:
    """Returns the path of a page with the selection's filters. These paths are exported, so secrets are masked."""
    zone = str(selection.zone)
    period = {"since": selection.since, "until": selection.until, "zone": zone if zone != "UTC" else ""}
    given = {name: mask(str(value)) for name, value in (selection.filters | period | query).items() if value}
    return reverse(route, args=args) + (f"?{urlencode(given)}" if given else "")


def about(nano: int) -> str:
    """Formats an estimate, to which cents would lend a false precision once it is large."""
    return f"${nano / NANO:,.0f}" if nano >= 10 * NANO else dollars(nano)
