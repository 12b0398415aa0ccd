"""What an admin is told before a merge: which projects belong together, and who would see more."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Max, Min, QuerySet

from compactview.store.accounts.models import Role
from compactview.store.models import Conversation, Project


class Gain(NamedTuple):
    """Access to the data of `project` that somebody or something does not have yet."""

    holder: str
    project: str
    access: str


def suggested_merges(projects: QuerySet[Project]) -> dict[int, str]:
    """Returns the repository of each project that is named after one of its worktrees or subfolders, by its id."""
    conversations = Conversation.objects.filter(project__in=projects).exclude(purged=Conversation.Purged.WHOLE)
    spans = conversations.values_list("project", "project__name").annotate(Min("repository"), Max("repository"))
    return {id: first for id, name, first, last in spans if first == last and first not in ("", name)}


def gains(source: Project, target: Project) -> list[Gain]:
    """`target` need not be saved. A project that does not exist yet has nothing to see and nobody to see it."""
    return [*_gains(source, target), *_gains(target, source)] if target.pk else []


def _gains(own: Project, other: Project) -> Iterator[Gain]:
    held = dict(other.memberships.values_list("account", "role"))
    for member in own.memberships.exclude(account__is_superuser=True).select_related("account").order_by("pk"):
        if member.role > held.get(member.account_id, 0):
            yield Gain(member.account.username, other.name, Role(member.role).label)
    for token in own.token_set.filter(revoked_at=None).select_related("owner").order_by("pk"):
        yield Gain(f"The token “{token.name}” of {token.owner.username}", other.name, token.get_scope_display())
    for _ in own.webhook_set.all():
        yield Gain(f"A webhook of {own.name}", other.name, "Is told of new errors")
