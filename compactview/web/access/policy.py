"""What each route asks of its viewer. A route that is not listed here is for the server's admins alone."""

from enum import Enum, auto

from django.http import HttpRequest

from compactview.store.accounts.models import Role


class Need(Enum):
    NOTHING = auto()
    # Signed in, with or without any role.
    ACCOUNT = auto()
    WRITE_TOKEN = auto()
    SERVER_ADMIN = auto()


READING: dict[Need | Role, str] = {
    Need.NOTHING: "login health",
    Need.ACCOUNT: "password",
    Role.COSTS: "overview costs costs-csv costs-json cost-review spend-chart prices projects",
    Role.REVIEWER: """
        conversations conversation conversation-chart call call-parameters message message-json item
        compactions outcomes-chart compaction compaction-lines lineage search incident incident-markdown findings rule pins
        untraced untraced-first imports import-problems tokens api:report
    """,
    Role.ADMIN: "delete-conversation project delete-project",
}
CHANGING: dict[Need | Role, str] = {
    Need.NOTHING: "login logout",
    Need.ACCOUNT: "password",
    Need.WRITE_TOKEN: "api:exchanges api:files api:bookmarks",
    Role.REVIEWER: "upload pins unpin mark mute tokens revoke-token",
    Role.ADMIN: "delete-conversation delete-project set-member remove-member",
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
