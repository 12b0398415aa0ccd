"""Template filters that let a page offer only what its viewer may do: `{% if viewer|manages:project.pk %}`."""

from django import template

from compactview.store.accounts.models import Role
from compactview.web.access.viewers import Viewer

register = template.Library()


@register.filter
def reviews(viewer: Viewer, project_id: int) -> bool:
    return viewer.has(Role.REVIEWER, project_id)


@register.filter
def manages(viewer: Viewer, project_id: int) -> bool:
    return viewer.has(Role.ADMIN, project_id)
