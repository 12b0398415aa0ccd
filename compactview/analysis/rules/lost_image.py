from functools import partial

from compactview.analysis.compactions.losses import lost_items
from compactview.analysis.findings.definitions import Rule

RULE = Rule(
    code="lost-image",
    title="Image lost",
    group="content",
    severity="warning",
    finds="An image in the summarised messages, also inside a tool result, that later requests do not carry.",
    matters="A summary is text. The model can no longer look at the image, and knows only what was said about it.",
    fix="Attach the image again after the swap, or keep its turn in the tail.",
    check=partial(lost_items, kind="image", one="An image is gone.", several="{count} images are gone."),
)
