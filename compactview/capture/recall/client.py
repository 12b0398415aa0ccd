"""Reads one conversation from a compactview server's API."""

import os
import time
from collections.abc import Iterator
from typing import Any

import httpx2

from compactview.capture.delivery.server import authorization, endpoint, tls
from compactview.capture.exchanges import Json

# A call reaches the server and is analysed shortly after it ends. Polling goes on for DELIVERY_SECONDS, or for
# PATIENCE_SECONDS while the conversation is missing or being analysed.
DELIVERY_SECONDS = 1.0
PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.25
_TIMEOUT = httpx2.Timeout(20, connect=5)
# The server collapses white space in labels and cuts them to this length. Labels that it would change are refused,
# because two of them could become equal.
_MAX_LABEL = 200


class ArchiveError(Exception):
    """The archive could not be read. The model sees the message, so it never holds the server's URL or the token."""


class ArchiveClient:
    def __init__(self, url: str, token: str | None, conversation: object, project: object) -> None:
        """Raises ValueError for arguments that can never work."""
        self._url = endpoint(url.strip())
        if token is None:
            # An agent that is also recorded has the recorder's token, which cannot read, in COMPACTVIEW_TOKEN.
            token = os.environ.get("COMPACTVIEW_READ_TOKEN") or os.environ.get("COMPACTVIEW_TOKEN", "")
        self._headers = authorization(token.strip())
        self._label = _checked_name(conversation, "conversation")
        self._project = None if project is None else _checked_name(project, "project")

    def poll(self) -> Iterator[Json]:
        """Yield the conversation's current state, repeatedly, for as long as newer calls may still arrive."""
        started = time.monotonic()
        while True:
            found, waited = self._conversation(), time.monotonic() - started
            if found:
                yield found
            if waited >= (DELIVERY_SECONDS if found and not found["analysing"] else PATIENCE_SECONDS):
                break
            time.sleep(_POLL_SECONDS)
        if not found:
            raise ArchiveError("Nothing of this conversation is in the archive yet.")

    def get(self, path: str, **query: Any) -> Json | None:
        """Return the JSON at an API path, or None for a 404. Raises ArchiveError for any other failure."""
        try:
            url = self._url.join(path)
            response = httpx2.get(url, params=query, headers=self._headers, timeout=_TIMEOUT, verify=tls())
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ArchiveError(f"The archive cannot be reached ({type(error).__name__}).") from error
        if response.status_code == 404:
            return None
        answer = response.json() if response.headers.get("Content-Type", "").startswith("application/json") else {}
        if response.status_code in (401, 403):
            raise ArchiveError(
                f"The archive answered HTTP {response.status_code}. It needs a read token in COMPACTVIEW_READ_TOKEN."
            )
        if response.status_code != 200 or not answer:
            raise ArchiveError(f"The archive answered HTTP {response.status_code}. {answer.get('detail', '')}"[:300])
        return dict(answer)

    def _conversation(self) -> Json | None:
        """Return the conversation that has this client's label, or None if the server has none yet."""
        if self._project is None:
            # A recorder that names no project sends to its token's project, or else to the default one.
            self._project = self._list_conversations(label=self._label)["token_project"] or "default"
        names = {"label": self._label, "project": self._project}
        matching = [
            found
            for found in self._list_conversations(**names)["items"]
            if {name: found[name] for name in names} == names
        ]
        if len(matching) > 1:
            raise ArchiveError("Several conversations have this one's label, so none of them is read.")
        return next(iter(matching), None)

    def _list_conversations(self, **names: str) -> Json:
        page = self.get("conversations", **names, page_size=2)
        if page is None:
            raise ArchiveError("The archive's address is not that of a compactview server.")
        return page


def _checked_name(value: object, what: str) -> str:
    name = "" if value is None else str(value).strip()
    if not 0 < len(name) <= _MAX_LABEL or not name.isprintable() or "  " in name:
        raise ValueError(f"The {what} must be named by 1 to {_MAX_LABEL} printable characters, without double spaces.")
    return name
