"""The role that each route needs, by URL name. A route that is not listed here is only for the server's admins."""

from enum import Enum, auto

from django.http import HttpRequest

from compactview.store.accounts.models import Role


class Need(Enum):
    """What a route can require other than a role in a project."""

    NOTHING = auto()
    # Signed in, with or without any role.
    ACCOUNT = auto()
    WRITE_TOKEN = auto()
    SERVER_ADMIN = auto()


# For GET and HEAD requests.
READING: dict[Need | Role, str] = {
    Need.NOTHING: "login health",
    Need.ACCOUNT: "password",
    Role.COSTS: """
        overview projects
        costs spend-chart costs-csv costs-json cost-review payoffs what-if what-if-chart cost-actions trial-costs prices
    """,
    Role.REVIEWER: """
        conversations conversation conversation-chart resume resume-download incident incident-markdown
        call call-parameters message message-json item
        compactions outcomes-chart compaction compaction-lines payoff-chart untraced lineage
        instructions project-instructions corrected-request try-again trial-models trial trial-progress
        search pins findings rule imports import-problems tokens
        api:report api:conversations api:conversation api:messages api:message api:search
        api:compactions api:compaction api:findings api:finding api:openapi-json
    """,
    Role.ADMIN: "audit-log purge-message erase-text retention delete-conversation project delete-project merge-project",
}
# For requests of any other method.
CHANGING: dict[Need | Role, str] = {
    Need.NOTHING: "login logout",
    Need.ACCOUNT: "password",
    Need.WRITE_TOKEN: "api:exchanges api:files api:bookmarks",
    Role.REVIEWER: "upload pins unpin mark mute try-again tokens revoke-token",
    Role.ADMIN: """
        purge-message erase-text retention delete-conversation delete-project merge-project set-member remove-member
    """,
}

_READING, _CHANGING = (
    {route: need for need, routes in table.items() for route in routes.split()} for table in (READING, CHANGING)
)


def is_reading(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD")


def need_to_read(route: str) -> Need | Role:
    return _READING.get(route, Need.SERVER_ADMIN)


def need_of(request: HttpRequest) -> Need | Role:
    route = request.resolver_match.view_name if request.resolver_match else ""
    return need_to_read(route) if is_reading(request) else _CHANGING.get(route, Need.SERVER_ADMIN)
