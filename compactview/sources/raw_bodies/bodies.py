"""Reads one saved body, and keeps the little that is needed to pair it with another."""

import json
from dataclasses import dataclass

from compactview.history.contexts import Context
from compactview.history.messages import Message
from compactview.history.values import BadRecord, Json, TooDeep, as_dict, as_dicts, as_text, canonical, digest
from compactview.sources.files.bundles import BundledFile
from compactview.sources.files.limits import MAX_RECORD, MIB
from compactview.sources.files.streams import CountingStream, open_text
from compactview.sources.messages_api.client_sessions import session_in
from compactview.sources.pool import Pool

_REDACTED = "<REDACTED>"
_SUMMARY_TAG = "<summary>"


class Unfinished(BadRecord):
    """The client may still be writing the file."""


@dataclass(frozen=True, eq=False)
class Request:
    file: BundledFile
    # A hash that it shares with its retries.
    content: bytes
    session: str
    model: str
    length: int
    # A hash of its length and last message, and the same for what stood before its latest reply.
    ending: bytes
    ending_before_reply: bytes
    # The meaning of its latest reply or, if it continues a thread, that reply's id.
    latest_reply: bytes | str
    asks_for_summary: bool
    # The text of its first message, which is where a summary goes.
    opening: str


@dataclass(frozen=True, eq=False)
class Response:
    file: BundledFile
    id: str
    model: str
    meaning: bytes
    # Its summary without white space, if it is one.
    summary: str


def plain_name(file: BundledFile) -> str:
    return file.name.removesuffix(".gz")


def load(file: BundledFile) -> Json:
    try:
        with file.open() as stream:
            text = open_text(CountingStream(stream))[0].read(MAX_RECORD + 1)
        if not text:
            raise Unfinished(
                "it is empty: Claude Code ended before it wrote this body. Its transcript may have the call"
            )
        if len(text) > MAX_RECORD:
            raise BadRecord(f"a body may hold at most {MAX_RECORD // MIB} MiB")
        body = json.loads(text.encode())
    except OSError as error:
        raise BadRecord(f"it cannot be read: {error.strerror}") from None
    except RecursionError:
        raise TooDeep from None
    except (json.JSONDecodeError, UnicodeError) as error:
        raise Unfinished(f"it is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise BadRecord("it is not a JSON object")
    for message in (body, *as_dicts(body.get("messages"))):
        _drop_redacted_thinking(message)
    return body


def describe(file: BundledFile, body: Json, pool: Pool) -> Request | Response:
    model = as_text(body.get("model"))
    if plain_name(file).endswith(".response.json"):
        reply = Message({"role": "assistant", "content": body.get("content")})
        summary = (
            reply.text.rpartition(_SUMMARY_TAG)[2].partition("</summary>")[0] if _SUMMARY_TAG in reply.text else ""
        )
        return Response(file, as_text(body.get("id")), model, reply.meaning, "".join(summary.split()))
    if not isinstance(body.get("messages"), list):
        raise BadRecord("the request has no list of messages")
    context = pool.context(body["messages"])[0]
    replied = next((node for node in context.backwards() if node.message.role == "assistant"), None)
    asked = next((node.message.text for node in context.backwards() if node.message.role == "user"), "")
    thread_parent = as_text(as_dict(body.get("thread")).get("previous_message_id"))
    return Request(
        file=file,
        content=digest(context.key, thread_parent, model, canonical(body.get("metadata"))),
        session=session_in(body),
        model=model,
        length=context.length,
        ending=_ending(context),
        ending_before_reply=_ending(replied.parent) if replied else b"",
        latest_reply=thread_parent or (replied.message.meaning if replied else b""),
        asks_for_summary=_SUMMARY_TAG in asked,
        opening=context.messages()[0].text if context.length else "",
    )


def _ending(context: Context) -> bytes:
    return digest(str(context.length), context.message.meaning) if context.length else b""


def _drop_redacted_thinking(message: Json) -> None:
    """The client blanks the thinking but keeps its signature, and the API would refuse that in a resumed request."""
    blocks = as_dicts(message.get("content"))
    kept = [block for block in blocks if _REDACTED not in (block.get("thinking"), block.get("data"))]
    if kept and len(kept) < len(blocks):
        message["content"] = kept
