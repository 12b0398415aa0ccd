"""Identifies who sent a request, and which role they have in which projects."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from compactview.store.accounts.models import Role, Token
from compactview.store.models import Project


@dataclass(frozen=True)
class Viewer:
    """The person or token behind a request. `roles` maps the id of a project to the role held in it."""

    account: User | None = None
    token: Token | None = None
    # The role held in every project, present and future.
    everywhere: Role | None = None
    roles: Mapping[int, int] = field(default_factory=dict)

    @property
    def is_known(self) -> bool:
        return self.account is not None or self.everywhere is not None

    @property
    def name(self) -> str:
        return self.account.username if self.account else ""

    @property
    def is_admin(self) -> bool:
        return self.everywhere == Role.ADMIN

    @property
    def reviews(self) -> bool:
        return self.has(Role.REVIEWER)

    @property
    def manages(self) -> bool:
        return self.has(Role.ADMIN)

    def project_ids(self, role: Role) -> frozenset[int] | None:
        """Return the ids of the projects where the viewer has at least this role, or None for all projects."""
        if self.everywhere and self.everywhere >= role:
            return None
        return frozenset(project for project, held in self.roles.items() if held >= role)

    def projects(self, role: Role) -> QuerySet[Project]:
        ids = self.project_ids(role)
        return Project.objects.all() if ids is None else Project.objects.filter(pk__in=ids)

    def has(self, role: Role, project_id: int | None = None) -> bool:
        """Return whether the viewer has at least this role in the given project or, without one, in any project."""
        ids = self.project_ids(role)
        return ids is None or (bool(ids) if project_id is None else project_id in ids)


ANONYMOUS = Viewer()
# Without accounts the server listens on loopback alone, and whoever reaches it owns the data.
OWNER = Viewer(everywhere=Role.ADMIN)


def viewer(request: HttpRequest) -> Viewer:
    """Return the request's viewer, which is looked up only once for each request."""
    if not hasattr(request, "viewer"):
        request.viewer = _identify(request)  # type: ignore[attr-defined]
    return cast(Viewer, request.viewer)  # type: ignore[attr-defined]


def _identify(request: HttpRequest) -> Viewer:
    if not settings.ALWAYS_REQUIRE_LOGIN and not User.objects.exists():
        return OWNER
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _viewer_for_token(secret.strip())
    return _viewer_for_account(request.user) if isinstance(request.user, User) else ANONYMOUS


def _viewer_for_account(account: User) -> Viewer:
    if account.is_superuser:
        return Viewer(account, everywhere=Role.ADMIN)
    return Viewer(account, roles=dict(account.memberships.values_list("project", "role")))


def _viewer_for_token(secret: str) -> Viewer:
    valid = Token.objects.filter(revoked_at=None).select_related("owner", "project")
    token = valid.filter(digest=Token.digest_of(secret)).first()
    if token is None or not token.owner_may_use:
        return ANONYMOUS
    # Only the day is stored, so that most requests need no write and do not wait for the write lock.
    if token.last_used_on != (today := timezone.now().date()):
        # A full disk must not stop reading.
        with suppress(OperationalError):
            valid.filter(pk=token.pk).update(last_used_on=today)
    if token.scope == Token.Scope.WRITE:
        return Viewer(token.owner, token)
    if token.project_id:
        return Viewer(token.owner, token, roles={token.project_id: Role.REVIEWER})
    return Viewer(token.owner, token, everywhere=Role.REVIEWER)
