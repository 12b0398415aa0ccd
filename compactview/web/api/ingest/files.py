"""The operations that `import --to` uses. They are private to compactview, so the OpenAPI schema omits them."""

import json
from typing import IO, TypeVar

from django.http import HttpRequest, HttpResponse
from ninja import Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import one_line
from compactview.sources.exports.parts import MAX_KEYS, Bookmarks, Key, Part
from compactview.sources.files.limits import MIB
from compactview.store.ingest.receiving import OutOfStep, Receiver
from compactview.web.access.permissions import may_import_purges
from compactview.web.access.viewers import viewer
from compactview.web.api.ingest.bodies import body_of
from compactview.web.api.ingest.exchanges import refuse_other_sites

_MAX_HEAD = 16 * MIB
Head = TypeVar("Head", bound=BaseModel)

router = Router()


class _Question(BaseModel):
    keys: list[Key] = Field(max_length=MAX_KEYS)


@router.post("files/bookmarks", url_name="bookmarks", include_in_schema=False)
def bookmarks(request: HttpRequest, project: str = "", user: str = "") -> HttpResponse:
    receiver = _receiver(request, project, user)
    files = receiver.bookmarks(_head(body_of(request), _Question).keys)
    return _answer(Bookmarks(project=receiver.project, user=receiver.user, files=files))


@router.post("files", url_name="files", include_in_schema=False)
def add_part(request: HttpRequest, project: str = "", user: str = "") -> HttpResponse:
    receiver, body = _receiver(request, project, user), body_of(request)
    try:
        return _answer(receiver.receive(_head(body, Part), body))
    except OutOfStep:
        raise HttpError(409, "This part does not continue what the server has of the file.") from None


def _receiver(request: HttpRequest, project: str, user: str) -> Receiver:
    """Return a receiver for this request. A token's own project and user take the place of those asked for."""
    refuse_other_sites(request)
    project, user = one_line(project, MAX_PROJECT_NAME), one_line(user)
    may_purge = may_import_purges(viewer(request))
    if (token := viewer(request).token) is None:
        return Receiver("", project, user, may_purge=may_purge, replaces_user=bool(user))
    own_project = token.project.name if token.project else ""
    if project and token.project and token.project.former_names.filter(name=project).exists():
        project = own_project
    for option, asked, fixed in (("project", project, own_project), ("user", user, token.sends_as)):
        if asked and fixed and asked != fixed:
            raise HttpError(403, f"This token files everything under the {option} {fixed}. Leave out --{option}.")
    return Receiver(
        token.owner.username,
        own_project or project,
        token.sends_as or user,
        may_purge=may_purge,
        replaces_user=bool(user),
    )


def _head(body: IO[bytes], kind: type[Head]) -> Head:
    """Parse the first line of the body, which describes the request."""
    line = body.readline(_MAX_HEAD)
    try:
        return kind.model_validate(json.loads(line))
    except (ValueError, RecursionError):
        raise HttpError(400, "The first line is not what this release expects from `import --to`.") from None


def _answer(answer: BaseModel) -> HttpResponse:
    return HttpResponse(answer.model_dump_json(), content_type="application/json")
