"""The operation that receives calls from recorders and proxies."""

from django.http import HttpRequest
from ninja import Router, Schema
from ninja.errors import HttpError

from compactview.history.records import Problem
from compactview.history.text import one_line
from compactview.store.archive.archiving import Receipt
from compactview.store.ingest.importing import Importer
from compactview.web.access.permissions import may_import_purges
from compactview.web.access.viewers import viewer
from compactview.web.api.ingest.bodies import body_of

CONTENT_TYPE = "application/x-ndjson"
# LiteLLM's callback names this type, whether it sends lines or an array.
_JSON = "application/json"

router = Router()


class LineProblem(Schema):
    line: int | None
    message: str


class Acknowledgement(Schema):
    added: int
    duplicates: int
    problems: list[LineProblem]


# Generated clients name their method after the operation id, so it must not follow the path of this module.
@router.post(
    "exchanges",
    response=Acknowledgement,
    url_name="exchanges",
    operation_id="compactview_web_api_exchanges_add_exchanges",
)
def add_exchanges(request: HttpRequest, project: str = "") -> Acknowledgement:
    """Stores a batch of exchange log lines or LiteLLM payloads. Safe to repeat."""
    refuse_other_sites(request)
    requester, sender = viewer(request), _sender(request)
    importer = Importer(
        project=project.strip(), by=requester.name, may_purge=may_import_purges(requester), replaces_user=False
    )
    if token := requester.token:
        importer.project, importer.user = token.project.name if token.project else importer.project, token.sends_as
        sender = f"{token.name} ({token.owner.username}): {sender}"
    try:
        receipt, problems = importer.receive(body_of(request), sender)
    except HttpError as error:
        importer.update_sender(sender, Receipt(), [Problem(sender, None, error.message)])
        raise
    listed = [LineProblem(line=problem.line, message=problem.message) for problem in problems]
    return Acknowledgement(added=receipt.added, duplicates=receipt.duplicates, problems=listed)


def refuse_other_sites(request: HttpRequest) -> None:
    """Prevent cross-site request forgery, which matters most on a server without accounts."""
    own = f"{request.scheme}://{request.get_host()}"
    if request.headers.get("Origin", own) != own:
        raise HttpError(403, "A page on another site may not send exchanges.")
    # A browser sends these types to another site only after a preflight, which is never granted.
    if request.content_type not in (CONTENT_TYPE, _JSON):
        raise HttpError(415, f"Send one JSON record a line, with Content-Type: {CONTENT_TYPE}.")


def _sender(request: HttpRequest) -> str:
    """Return the name under which the Imports page lists this client."""
    program = one_line(request.headers.get("User-Agent", ""), 80) or "A program"
    return f"{program} at {request.META.get('REMOTE_ADDR') or 'an unknown address'}"
