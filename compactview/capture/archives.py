"""One conversation's archive on a compactview server, read through its API."""

import os
import time
from collections.abc import Iterator
from typing import Any

import httpx2

from compactview.capture.exchanges import Json
from compactview.capture.servers import authorization, endpoint, tls

# A call reaches the server a moment after it ends, and is analysed a moment after that.
DELIVERY_SECONDS = 1.0
PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.25
_TIMEOUT = httpx2.Timeout(20, connect=5)
# The server compares labels on one line and cut to this length, which could make two of them equal.
_MAX_LABEL = 200


class Unreadable(Exception):
    """The message is for the model, so it holds neither the server's address nor the token."""


class Archive:
    def __init__(self, url: str, token: str | None, conversation: object, project: object) -> None:
        """Raises ValueError for arguments that can never work."""
        self._url = endpoint(url.strip())
        self._headers = authorization((os.environ.get("COMPACTVIEW_TOKEN", "") if token is None else token).strip())
        self._label = _name(conversation, "conversation")
        self._project = None if project is None else _name(project, "project")

    def states(self) -> Iterator[Json]:
        """The conversation now, and again and again for as long as newer calls may be on their way."""
        started = time.monotonic()
        while True:
            found, waited = self._conversation(), time.monotonic() - started
            if found:
                yield found
            if waited >= (DELIVERY_SECONDS if found and not found["analysing"] else PATIENCE_SECONDS):
                break
            time.sleep(_POLL_SECONDS)
        if not found:
            raise Unreadable("Nothing of this conversation is in the archive yet.")

    def get(self, path: str, **query: Any) -> Json | None:
        """None if there is no such thing."""
        try:
            url = self._url.join(path)
            response = httpx2.get(url, params=query, headers=self._headers, timeout=_TIMEOUT, verify=tls())
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreadable(f"The archive cannot be reached ({type(error).__name__}).") from error
        if response.status_code == 404:
            return None
        answer = response.json() if response.headers.get("Content-Type", "").startswith("application/json") else {}
        if response.status_code != 200 or not answer:
            raise Unreadable(f"The archive answered HTTP {response.status_code}. {answer.get('detail', '')}"[:300])
        return dict(answer)

    def _conversation(self) -> Json | None:
        if self._project is None:
            # Where a recorder's calls go when it names no project.
            self._project = self._listed(label=self._label)["token_project"] or "default"
        names = {"label": self._label, "project": self._project}
        own = [found for found in self._listed(**names)["items"] if {name: found[name] for name in names} == names]
        if len(own) > 1:
            raise Unreadable("Several conversations have this one's label, so none of them is read.")
        return next(iter(own), None)

    def _listed(self, **names: str) -> Json:
        page = self.get("conversations", **names, page_size=2)
        if page is None:
            raise Unreadable("The archive's address is not that of a compactview server.")
        return page


def _name(value: object, what: str) -> str:
    name = "" if value is None else str(value).strip()
    if not 0 < len(name) <= _MAX_LABEL or not name.isprintable() or "  " in name:
        raise ValueError(f"The {what} must be named by 1 to {_MAX_LABEL} printable characters, without double spaces.")
    return name
