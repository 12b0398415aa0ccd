"""Downloads that are sent while they are written."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header


def download(request: HttpRequest, pieces: Iterator[str], content_type: str, filename: str) -> StreamingHttpResponse:
    # Django reads an iterator of the other kind than its server's to the end before it sends anything.
    content = _awaited(pieces) if isinstance(request, ASGIRequest) else pieces
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return StreamingHttpResponse(content, content_type=content_type, headers=headers)


async def _awaited(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Each piece is made on the request's own thread, which holds the database cursor."""
    following = sync_to_async(lambda: next(pieces, None))
    while (piece := await following()) is not None:
        yield piece
