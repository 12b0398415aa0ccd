"""The permissions that depend on particular rows, which the table of routes in `policy.py` cannot express.

The middleware has already let the request through when a view calls one of these.
"""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from compactview.reports.selection import Selection
from compactview.store.accounts.models import Role, Token
from compactview.store.models import AuditEntry, Project
from compactview.web.access.policy import need_of
from compactview.web.access.viewers import Viewer, viewer


def permitted(request: HttpRequest) -> Selection:
    """Return a selection of everything in the projects where the viewer has the role that this route needs."""
    need, requester = need_of(request), viewer(request)
    return Selection(
        zone=timezone.get_current_timezone(),
        visible=requester.project_ids(need if isinstance(need, Role) else Role.ADMIN),
        readable=requester.project_ids(Role.REVIEWER),
    )


def may_upload(requester: Viewer, project: Project | None) -> bool:
    """Without an existing project an upload could land in any, so it needs a reviewer of every project."""
    return requester.has(Role.REVIEWER, project.pk) if project else requester.project_ids(Role.REVIEWER) is None


def may_import_purges(requester: Viewer, project: Project | None = None) -> bool:
    """An export can hold purge records, which remove stored text, so importing them needs an admin.

    A write token has no role, whoever made it, and so never may.
    """
    return requester.has(Role.ADMIN, project.pk) if project else requester.is_admin


def may_merge_into(requester: Viewer, target: Project) -> bool:
    """A merge changes who sees either project, so it needs an admin of both. Only the server's admins make new ones."""
    return requester.has(Role.ADMIN, target.pk) if target.pk else requester.is_admin


def may_send_as(requester: Viewer, project: Project, user: str) -> bool:
    """Return whether the viewer may make a token that files calls under the name `user`."""
    return user == requester.name or requester.has(Role.ADMIN, project.pk)


def may_change_account(requester: Viewer, account: User) -> bool:
    """No admin can demote or delete their own account, so that one admin always remains."""
    return account != requester.account


def manageable_tokens(requester: Viewer) -> QuerySet[Token]:
    """Return the tokens that the viewer may list and revoke."""
    # A token sees only itself, because its owner's other tokens would name projects that it cannot see.
    if requester.token:
        return Token.objects.filter(pk=requester.token.pk)
    if requester.is_admin:
        return Token.objects.all()
    return Token.objects.filter(Q(owner=requester.account) | Q(project__in=requester.projects(Role.ADMIN)))


def visible_audit_entries(requester: Viewer) -> QuerySet[AuditEntry]:
    """Return the entries of the projects that the viewer manages. Server admins also see those of deleted projects."""
    managed = requester.project_ids(Role.ADMIN)
    return AuditEntry.objects.all() if managed is None else AuditEntry.objects.filter(project__in=managed)
