"""Finds images that a compaction removed from the context."""

from functools import partial

from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items

RULE = Rule(
    code="lost-image",
    title="Image lost",
    group="content",
    severity="warning",
    finds="An image in the summarised messages, also inside a tool result, that later requests do not carry.",
    matters="A summary is text. The model can no longer look at the image, and knows only what was said about it.",
    fix="Attach the image again after the swap, or keep its turn in the tail.",
    client_fixes={
        ANY_CLIENT: "Paste the image again, or save it in the project, where the agent can read it by itself."
    },
    check_compaction=partial(lost_items, kind="image", one="An image is gone.", several="{count} images are gone."),
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Images", "Images are removed. Say what each showed that still matters, with its text and figures.", order=70
    ),
)
