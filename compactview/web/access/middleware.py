"""Checks every request against `policy.py` before its view runs."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from compactview.store.accounts.models import Role, Token
from compactview.store.models import Call, Compaction, Finding
from compactview.web.access.policy import Need, is_reading, need_of
from compactview.web.access.viewers import Viewer, viewer

# The path arguments that name a conversation, call, compaction or finding.
_ID_ARGUMENTS = ("id", "call")
_MISSING_ROLE_MESSAGES = {
    Role.COSTS: "You are not a member of any project yet. Ask an admin to add you.",
    Role.REVIEWER: "This is for reviewers. Your role shows costs only.",
    Role.ADMIN: "This is for the project's admins.",
}


class AccessMiddleware(MiddlewareMixin):
    """Lets a request through if its viewer has what the route needs, in the project of any id in the path."""

    def process_view(
        self, request: HttpRequest, view: object, args: object, arguments: dict[str, Any]
    ) -> HttpResponse | None:
        need = need_of(request)
        if need is Need.NOTHING:
            return None
        requester = viewer(request)
        if not requester.is_known:
            return _ask_to_sign_in(request)
        denial = _token_denial(request, requester.token, need) or _role_denial(requester, need, arguments)
        return _refusal(request, denial, 403) if denial else None


def _token_denial(request: HttpRequest, token: Token | None, need: Need | Role) -> str:
    """Return why the token's scope does not allow this request, or "" if it does."""
    if token is None:
        return ""
    if token.scope == Token.Scope.WRITE:
        return "" if need is Need.WRITE_TOKEN else "This token can only send calls."
    return "" if is_reading(request) and isinstance(need, Role) else "This token can only read."


def _role_denial(requester: Viewer, need: Need | Role, arguments: dict[str, Any]) -> str:
    """Return why the viewer may not use this route, or "" if they may. Raise 404 for another project's id."""
    if need is Need.WRITE_TOKEN:
        return "Sending calls takes a write token." if requester.account and not requester.token else ""
    if need is Need.SERVER_ADMIN:
        return "" if requester.is_admin else "This is for the server's admins."
    if not isinstance(need, Role) or requester.project_ids(need) is None:
        return ""
    for id in (arguments[name] for name in _ID_ARGUMENTS if isinstance(arguments.get(name), str)):
        project = _project_of(id)
        # What belongs to another project looks exactly like what does not exist.
        if project is None or not requester.has(Role.COSTS, project):
            raise Http404
        if not requester.has(need, project):
            return _MISSING_ROLE_MESSAGES[need]
    return "" if requester.has(need) else _MISSING_ROLE_MESSAGES[need if requester.has(Role.COSTS) else Role.COSTS]


def _project_of(id: str) -> int | None:
    """Return the project of the call, compaction or finding with this id. A conversation's id is a call's id."""
    call, *others = (
        model.objects.filter(pk=id).values_list("conversation__project", flat=True)
        for model in (Call, Compaction, Finding)
    )
    return next(iter(call.union(*others)), None)


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Answer an anonymous request: 401 for programs and scripts, and a redirect to the login for a page."""
    if _is_program(request):
        response = _refusal(request, "Send a valid token: Authorization: Bearer TOKEN.", 401)
        response["WWW-Authenticate"] = "Bearer"
        return response
    if request.headers.get("Sec-Fetch-Mode", "navigate") != "navigate":
        # A page whose session has ended. htmx reloads it, which leads to the login and back.
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path() if is_reading(request) else "/")


def _refusal(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    if _is_program(request):
        return JsonResponse({"detail": reason}, status=status)
    return render(request, "403.html", {"reason": reason}, status=status)


def _is_program(request: HttpRequest) -> bool:
    has_bearer = request.headers.get("Authorization", "").lower().startswith("bearer")
    return has_bearer or request.path.startswith("/api/")
