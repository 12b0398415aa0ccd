"""Recognises what LiteLLM logs, in a file or posted by its generic callback."""

from collections.abc import Iterator

from compactview.history.records import Record
from compactview.history.values import Json, as_dict, as_dicts
from compactview.sources.files.json_values import Value
from compactview.sources.interface import Format, Guide, Parser
from compactview.sources.litellm import payloads
from compactview.sources.messages_api.format import exchange_records
from compactview.sources.reading import Reading

_OWN_KEYS = frozenset({"call_type", "model_parameters", "response_cost", "proxy_server_request", "spend"})
_SETUP = """\
# In the proxy's config.yaml. Make the write token with its user left empty.
litellm_settings:
  callbacks: [compactview]
callback_settings:
  compactview:
    callback_type: generic_api
    endpoint: SERVER_URL/api/v1/exchanges
    headers: {Authorization: Bearer WRITE_TOKEN}
    log_format: ndjson
    max_retries: 5"""


class LiteLLM(Format):
    description = "LiteLLM's logging payloads or spend logs"
    guides = (
        Guide(
            name="LiteLLM",
            where="Posted by its callback, or saved logging payloads and spend-log rows, as JSON or JSON Lines",
            command="compactview import litellm-logs/ --watch",
            tells="A whole team's calls to any provider, with users and teams",
            lacks="Text that it redacts or shortens, Claude Code's system prompt, and a streamed threshold summary's "
            "share of its call's cost",
            setup=_SETUP,
        ),
    )

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)


class _Parser(Parser):
    def accepts(self, value: Value) -> bool:
        return bool(_payloads(value.data))

    def read(self, value: Value) -> Iterator[Record]:
        self.reading.recognise(payloads.LABEL)
        for payload in _payloads(value.data):
            with self.reading.reporting(value.line):
                if (record := payloads.exchange(payload)) is None:
                    self.reading.passed_over += 1
                else:
                    yield from exchange_records(self.reading, record, value.line)


def _payloads(value: Json) -> list[Json]:
    """A custom callback is given the payload inside its arguments, and the spend-log API answers with a page."""
    if "startTime" in value:
        return [value] if _is_payload(value) else []
    if "standard_logging_object" in value:
        return _payloads(as_dict(value["standard_logging_object"]))
    return list(filter(_is_payload, as_dicts(value["data"]))) if "data" in value else []


def _is_payload(value: Json) -> bool:
    return "startTime" in value and not _OWN_KEYS.isdisjoint(value)
