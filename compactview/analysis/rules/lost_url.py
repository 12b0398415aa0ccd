from functools import partial

from compactview.analysis.compactions.losses import lost_items
from compactview.analysis.findings.definitions import Rule

RULE = Rule(
    code="lost-url",
    title="Fetched page lost",
    group="content",
    severity="warning",
    finds="A page that was fetched in the summarised messages and is not in later requests.",
    matters="The text of the page is gone, and unless the summary names its address the model cannot fetch it again.",
    fix="Ask in the instructions for the address of every page that still matters, so that it can be fetched again.",
    check=partial(
        lost_items,
        kind="url",
        one="A fetched page is gone: {first}",
        several="{count} fetched pages are gone, among them {first}",
    ),
)
