"""The HTTP client of `import --to`. Every request is safe to repeat, so it retries while the server is down."""

import gzip
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from compactview.capture.delivery.server import ENDPOINT, authorization, endpoint, tls
from compactview.capture.exchanges import public_url
from compactview.cli.output import CommandError, print_status
from compactview.history.text import one_line
from compactview.history.values import encode
from compactview.sources.exports.parts import Bookmarks, Part, Taken

# How long an import without `--watch` waits for a server that has answered before.
RETRY_FOR_SECONDS = 120.0
FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 15.0
_TIMEOUT = httpx2.Timeout(120, connect=10)
_OUTAGE_STATUSES = frozenset({408, 429, 502, 503, 504})
# These statuses can be caused by a single file, which must not stop the others from being sent.
_FILE_STATUSES = frozenset({400, 409, 413, 500})

Answer = TypeVar("Answer", bound=BaseModel)


class FileRejected(CommandError):
    """The server refused one file. The other files can still be sent."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ServerClient:
    """A connection to a compactview server.

    With `waits` it retries for ever. Otherwise it fails at once if the server has never answered, because the address
    is probably wrong, and retries for `RETRY_FOR_SECONDS` if it has.
    """

    def __init__(self, url: str, token: str, labels: dict[str, str], *, waits: bool) -> None:
        try:
            base = str(endpoint(url).copy_with(query=None, fragment=None)).removesuffix(ENDPOINT)
            headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"} | authorization(token)
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.name = public_url(base)
        self._client = httpx2.Client(base_url=base, params=labels, headers=headers, timeout=_TIMEOUT, verify=tls())
        self._has_token = bool(token)
        self._retry_seconds = float("inf") if waits else 0.0

    def close(self) -> None:
        self._client.close()

    def bookmarks(self, keys: Sequence[str]) -> Bookmarks:
        """Ask how much the server already has of the files with these keys."""
        return self._request("/api/v1/files/bookmarks", encode({"keys": keys}), Bookmarks)

    def send(self, part: Part, lines: bytes) -> Taken:
        """Send a part of a file: one line of JSON that describes it, followed by its records."""
        return self._request("/api/v1/files", b"%b\n%b" % (encode(part.model_dump()), lines), Taken)

    def _request(self, path: str, body: bytes, kind: type[Answer]) -> Answer:
        response = self._post(path, gzip.compress(body, compresslevel=1))
        status = response.status_code
        if status == 200:
            with suppress(ValidationError):
                answer = kind.model_validate_json(response.content)
                self._retry_seconds = max(self._retry_seconds, RETRY_FOR_SECONDS)
                return answer
        if status == 401:
            refusal = "refused the token: it is unknown or revoked, or its maker has lost access"
            cause = refusal if self._has_token else "needs a token"
            raise CommandError(f"{self.name} {cause}. Set COMPACTVIEW_TOKEN to a write token from Settings → Tokens")
        if status == 403:
            raise CommandError(f"{self.name} refused: {_detail(response)}")
        if status in _FILE_STATUSES:
            raise FileRejected(f"{self.name} refused: {_detail(response)}", status)
        if location := response.headers.get("Location"):
            raise CommandError(
                f"{self.name} redirects to {public_url(location)}. Give the server's own address to --to"
            )
        raise CommandError(f"{self.name} does not answer like a compactview server of this release (HTTP {status})")

    def _post(self, path: str, body: bytes) -> httpx2.Response:
        pause, failing_since = FIRST_PAUSE, None
        while True:
            try:
                response = self._client.post(path, content=body)
            except httpx2.RequestError as error:
                cause = str(error) or type(error).__name__
            else:
                if response.status_code not in _OUTAGE_STATUSES:
                    if failing_since is not None:
                        print_status(f"{self.name} is back.")
                    return response
                cause = f"HTTP {response.status_code}"
            trouble = f"{self.name} cannot be reached ({cause})"
            if failing_since is None:
                failing_since = time.monotonic()
                if self._retry_seconds:
                    print_status(f"{trouble}. Trying again.")
            if time.monotonic() - failing_since >= self._retry_seconds:
                raise CommandError(f"{trouble}. Run this again later: it sends only what is missing")
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


def _detail(response: httpx2.Response) -> str:
    """Return the reason that the server gave for an error, or else the status code."""
    try:
        return one_line(str(response.json()["detail"]), 400)
    except (ValueError, LookupError, TypeError):
        hint = "; a proxy in front of it limits the size of requests" if response.status_code == 413 else ""
        return f"HTTP {response.status_code}{hint}"
