import base64
import gzip
import json

import pytest
import yaml

from tests.sources.logs import EVENTS, LINE, RECORD, REQUEST, RESPONSE, URL, call, calls, problem, read, sse, wrapped

SENT, RECEIVED = json.dumps(REQUEST), json.dumps(RESPONSE)
BEDROCK = "https://bedrock.example/model/us.anthropic.claude-opus-5-5-v1%3A0/invoke"
VERTEX = "https://vertex.example/v1/locations/global/publishers/anthropic/models/claude-opus-5-5:streamRawPredict"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def har(*contents):
    request = {"method": "POST", "url": URL, "postData": {"text": SENT}}
    return {"log": {"entries": [{"request": request, "response": {"status": 200, "content": c}} for c in contents]}}


def cassette(request, response, key="interactions"):
    return yaml.safe_dump({key: [{"request": {"method": "post", "uri": URL} | request, "response": response}]})


def frame(event):
    payload = json.dumps({"bytes": b64(json.dumps(event))}).encode()
    return (len(payload) + 16).to_bytes(4) + bytes(8) + payload + bytes(4)


WHOLE_CALLS = {
    "exchange log": LINE,
    "array": [RECORD],
    "pretty": json.dumps(RECORD, indent=2),
    "pretty array": json.dumps([RECORD], indent=2),
    "blank lines and CRLF": f"\n\n{LINE}\n".replace("\n", "\r\n"),
    "BOM": LINE.encode("utf-8-sig"),
    "UTF-16": LINE.encode("utf-16"),
    "UTF-16 without BOM": LINE.encode("utf-16-be"),
    "gzip": gzip.compress(LINE.encode()),
    "gzipped UTF-16": gzip.compress(LINE.encode("utf-16")),
    "bodies as text": {"request": SENT, "response": RECEIVED},
    "stream": RECORD | {"response": sse(EVENTS)},
    "list of events": RECORD | {"response": [{"type": "ping"}, *EVENTS]},
    "the logger's own fields": RECORD | {"path": "/srv/agent.py", "method": "chat", "interactions": 3},
    "host as url": RECORD | {"url": "https://api.anthropic.com"},
    "wrapped": wrapped(URL + "?beta=true"),
    "HAR": har({"text": RECEIVED}),
    "HAR in base64": har({"text": b64(sse(EVENTS)), "encoding": "base64"}),
    "vcrpy": cassette({"body": SENT}, {"body": {"string": RECEIVED}, "status": {"code": 200}}),
    "vcrpy gzipped body": cassette({"body": SENT}, {"body": {"string": gzip.compress(RECEIVED.encode())}}),
    "vcrpy parsed": cassette({"parsed_body": REQUEST}, {"parsed_body": RESPONSE}),
    "vcrpy httpx": cassette({"body": SENT}, {"content": RECEIVED, "headers": {}, "status_code": 200}),
    "Ruby": cassette({"body": {"string": SENT}}, {"body": {"base64_string": b64(RECEIVED)}}, "http_interactions"),
    "Go": cassette({"body": SENT}, {"body": sse(EVENTS), "code": 200, "status": "200 OK"}),
    "cassette with CR": "---\r" + cassette({"body": SENT}, {"body": RECEIVED}).replace("\n", "\r"),
    "JSON cassette": {"interactions": [wrapped()]},
    "Bedrock frames": cassette({"uri": BEDROCK, "body": SENT}, {"body": {"string": b"".join(map(frame, EVENTS))}}),
}


@pytest.mark.parametrize("name", WHOLE_CALLS)
def test_every_format_gives_the_same_call(name):
    found = call(WHOLE_CALLS[name])
    assert [message.text for message in found.context.messages()] == ["Grüß dich"]
    assert (found.response_id, found.reply.text, found.stop_reason) == ("msg_1", "Hello there", "end_turn")
    assert found.usage.top_level[:2] == (12, 5)
    assert found.finished


@pytest.mark.parametrize(
    "data",
    [RESPONSE, {k: v for k, v in RESPONSE.items() if k != "type"}, sse(EVENTS), sse(EVENTS).rstrip(), EVENTS],
    ids=["message", "untyped", "stream", "trimmed stream", "events"],
)
def test_a_bare_response_has_no_context(data):
    found = call(data)
    assert (found.context, found.reply.text, found.usage.top_level.output) == (None, "Hello there", 5)


@pytest.mark.parametrize("data", [REQUEST, REQUEST["messages"]])
def test_a_bare_request_has_no_reply(data):
    found = call(data)
    assert (found.context.length, found.reply, found.finished) == (1, None, False)


def test_two_arrays_of_messages_are_two_requests():
    assert [found.context.length for found in calls(f"{json.dumps(REQUEST['messages'] * 2)}\n" * 2)] == [2, 2]


@pytest.mark.parametrize("stream", [sse(EVENTS), "".join(f"data: {json.dumps(event)}\n\n" for event in EVENTS)])
def test_streams_saved_in_a_row_are_separate_calls(stream):
    assert [found.reply.text for found in calls(stream * 2)] == ["Hello there"] * 2


@pytest.mark.parametrize(
    ("url", "model"), [(BEDROCK, "us.anthropic.claude-opus-5-5-v1:0"), (VERTEX, "claude-opus-5-5")]
)
def test_cloud_urls_name_the_model(url, model):
    assert call(wrapped(url, request={"messages": REQUEST["messages"]}, response=None)).model == model


@pytest.mark.parametrize(
    "record",
    [
        wrapped(URL + "/count_tokens"),
        wrapped("https://example.com/login", request="{not json"),
        {"request": {"url": URL, "method": "OPTIONS"}},
        RECORD | {"url": URL + "/batches"},
        RECORD | {"response": {"input_tokens": 9, "context_management": None}},
        RECORD | {"response": {"choices": []}},
    ],
)
def test_other_endpoints_are_passed_over(record):
    records, reader = read(record)
    assert (records, reader.problems, reader.passed_over) == ([], [], 1)


def test_a_problem_in_a_har_names_its_entry():
    assert (
        problem(har({"text": RECEIVED}, {"text": "a", "encoding": "base64"})) == "entry 2: a body is not valid base64"
    )
