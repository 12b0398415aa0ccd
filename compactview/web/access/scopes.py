"""Turns a viewer's roles into the selection that every query of a view starts from."""

from django.http import HttpRequest

from compactview.reports.selection import Selection
from compactview.store.accounts.models import Role
from compactview.web.access.policy import need_of
from compactview.web.access.viewers import viewer


def permitted(request: HttpRequest) -> Selection:
    """Everything in the projects where the viewer has the role that this route asks for."""
    need, asking = need_of(request), viewer(request)
    return Selection(
        visible=asking.project_ids(need if isinstance(need, Role) else Role.ADMIN),
        readable=asking.project_ids(Role.REVIEWER),
    )
