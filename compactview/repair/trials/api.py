"""Makes the only calls that compactview sends to the Anthropic API.

The API key is removed from every response and error message before it leaves this module.
"""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from compactview.analysis.rules.beta_missing import ON_DEMAND
from compactview.history.calls import ApiError, Call, Origin
from compactview.history.values import BadRecord, Json, as_count, as_dict, as_dicts, as_text
from compactview.sources.credentials import REMOVED, scrub
from compactview.sources.messages_api import exchange
from compactview.sources.pool import Pool

if TYPE_CHECKING:
    import anthropic

# Not the SDK's own variables. A key that happens to be in the shell was not given for every viewer to spend,
# and ANTHROPIC_BASE_URL may well name the recording proxy, which would put trials into the team's ledger.
KEY_VARIABLE = "COMPACTVIEW_ANTHROPIC_API_KEY"
URL_VARIABLE = "COMPACTVIEW_ANTHROPIC_BASE_URL"
DEFAULT_URL = "https://api.anthropic.com"
# Seconds without a byte from the API.
MODELS_TIMEOUT = 8
SUMMARY_TIMEOUT = 600


class Model(NamedTuple):
    id: str
    max_tokens: int | None
    max_input_tokens: int | None


class Unavailable(Exception):
    """The list of models could not be fetched."""

    def __init__(self, error: ApiError) -> None:
        self.error = error


@dataclass(frozen=True)
class Api:
    key: str = field(repr=False)
    url: str = field(default=DEFAULT_URL, repr=False)

    @classmethod
    def from_environment(cls) -> "Api | None":
        """Return the configured API, or None without a key.

        The key is not a Django setting, because settings get printed.
        """
        key = os.environ.get(KEY_VARIABLE, "").strip()
        return cls(key, os.environ.get(URL_VARIABLE, "").strip() or DEFAULT_URL) if key else None

    @property
    def host(self) -> str:
        """The host name to show to the user, without any credentials that the URL holds."""
        try:
            return urlsplit(self.url).netloc.rpartition("@")[2]
        except ValueError:
            return ""

    def models(self) -> list[Model]:
        """Return the models that support on-demand compaction, newest first. Raises Unavailable."""
        import anthropic

        try:
            with self._client(MODELS_TIMEOUT) as client:
                # The API reports the compaction capability only to a client that sends the flag.
                listed = as_dict(client.beta.models.with_raw_response.list(limit=1000, betas=[ON_DEMAND]).json())
        except anthropic.APIStatusError as error:
            failed = self._parse_response(error.response.text, error.status_code)
            raise Unavailable(failed.error or self._connection_error(error)) from None
        except Exception as error:
            raise Unavailable(self._connection_error(error)) from None
        return [
            Model(model["id"], as_count(model.get("max_tokens")), as_count(model.get("max_input_tokens")))
            for model in as_dicts(listed.get("data"))
            if as_text(model.get("id")) and _supports_compaction(model)
        ]

    def summarise(self, request: Json, betas: list[str]) -> Call:
        """Send the request once and return it as a call.

        A failure or a broken stream is described in the call's `error`.
        """
        import anthropic

        received = bytearray()
        required = {name: request[name] for name in ("model", "max_tokens", "messages")}
        rest = {name: value for name, value in request.items() if name not in required}
        try:
            # Streamed, because the SDK refuses a large max_tokens otherwise.
            with (
                self._client(SUMMARY_TIMEOUT) as client,
                client.beta.messages.with_streaming_response.create(
                    **required, stream=True, betas=betas, extra_body=rest
                ) as response,
            ):
                for chunk in response.iter_bytes():
                    received += chunk
            broken = None
        except anthropic.APIStatusError as error:
            return self._parse_response(error.response.text, error.status_code)
        except Exception as error:
            broken = self._connection_error(error)
        call = self._parse_response(received.decode(errors="replace"))
        call.model = call.model or request["model"]
        if broken and not call.finished:
            call.error = broken
        return call

    def _client(self, timeout: float) -> "anthropic.Anthropic":
        import anthropic

        if not (self.key.isascii() and self.key.isprintable()):
            # The HTTP library would quote it, escaped, in its own complaint.
            raise ValueError(f"{KEY_VARIABLE} holds a character that no key has")
        # A retry after a broken connection could be billed a second time.
        client = anthropic.Anthropic(
            api_key=self.key, base_url=self.url, timeout=timeout, max_retries=0, open_telemetry=False
        )
        # The SDK has no option to ignore ANTHROPIC_CUSTOM_HEADERS, which hold another endpoint's credentials.
        client._custom_headers = {}
        return client

    def _parse_response(self, body: str, status: int | None = None) -> Call:
        """Parse a response with the exchange log's reader, so that usage and errors are read as in any recording."""
        origin, body = Origin("", None), body.replace(self.key, REMOVED)
        try:
            record = exchange.read({"response": body, "status": status}, origin, Pool())
        except BadRecord:
            record = None
        if record is not None:
            return exchange.call(record)
        error = ApiError(status, "", "", "" if status else "The answer was not a Messages response.")
        return Call(project="", origin=origin, records=(), name="", error=error, finished=False)

    def _connection_error(self, error: Exception) -> ApiError:
        said = " ".join(str(cause) for cause in (error, error.__cause__) if cause)
        return ApiError(None, "", "", scrub(said.replace(self.key, REMOVED)))


def _supports_compaction(model: Json) -> bool:
    compaction = as_dict(as_dict(model.get("capabilities")).get("compaction"))
    return bool(compaction.get("supported") and as_dict(compaction.get("summarize")).get("supported"))
