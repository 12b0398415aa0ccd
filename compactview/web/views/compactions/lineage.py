"""The Lineage page, which compares a summary with the earlier summaries that it was written from."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from compactview.reports.compactions.lineage import ancestry, compare_summaries
from compactview.reports.conversations.originals import entries_at
from compactview.store.models import Compaction
from compactview.web.display.messages import load_for_display

GENERATIONS = 10


@require_safe
def lineage(request: HttpRequest, id: str) -> HttpResponse:
    summaries = Compaction.objects.filter(outcome="ok").exclude(block=None).select_related("conversation__project")
    found = get_object_or_404(summaries, pk=id)
    line = ancestry(found, GENERATIONS + 1)
    by_position = load_for_display(
        found.conversation, entries_at(found.conversation, [each.block or 0 for each in line]).values()
    )
    generations = [(each, by_position[each.block or 0]) for each in line]
    texts = [displayed.message.text for _, displayed in generations[:2] if not displayed.message.is_missing]
    context = {
        "compaction": found,
        "conversation": found.conversation,
        "generations": generations[:GENERATIONS],
        "further": line[GENERATIONS] if len(line) > GENERATIONS else None,
        "compared": zip(line[1::-1], compare_summaries(texts[1], texts[0]), strict=True) if len(texts) > 1 else None,
    }
    return render(request, "compactions/lineage.html", context)
