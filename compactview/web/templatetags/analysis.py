"""The template tag that tells a page that its results may still change."""

from django import template
from django.db.models import Q

from compactview.history.text import one_line
from compactview.reports.selection import Selection
from compactview.store.accounts.models import Role
from compactview.store.derive import pending
from compactview.store.models import Conversation
from compactview.web.access.viewers import viewer

register = template.Library()


@register.simple_tag(takes_context=True)
def unfinished_count(context: template.RequestContext) -> int:
    """Return about how many of the conversations that the page draws on are waiting for analysis."""
    if isinstance(conversation := context.get("conversation"), Conversation):
        shown = Q(pk=conversation.record_group_id)
    else:
        project = one_line(context.request.GET.get("project", ""))
        visible = viewer(context.request).project_ids(Role.COSTS)
        shown = Q(project__in=Selection(project=project, visible=visible).projects())
    return (pending.stale() | pending.unjudged()).filter(shown).count()
