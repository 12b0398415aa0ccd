import json

import pytest

from tests.sources.logs import RECORD, REQUEST, URL, call, exported, read, wrapped

SECRET = "hunter2hunter2"
NAMES = ["Authorization", "x-api-key", "X-Goog-Api-Key", "Cookie", "set-cookie", "X-Amz-Security-Token"]
SPELLINGS = {
    "object": lambda name: {"accept": "json", name: SECRET},
    "object of lists": lambda name: {"accept": ["json"], name: [SECRET]},
    "named values": lambda name: [{"name": "accept", "value": "json"}, {"name": name, "value": SECRET}],
    "pairs": lambda name: [["accept", "json"], [name, SECRET]],
    "lines": lambda name: ["accept: json", f"{name}:{SECRET}"],
    "lines under a status": lambda name: ["HTTP/1.1 200 OK", f"{name}: {SECRET}", "accept: json"],
    "in turn": lambda name: ["accept", "json", name, SECRET],
    "text": lambda name: f"accept: json\r\n{name}: {SECRET}\r\n",
    "printed": lambda name: f"{{'accept': 'json',\n '{name}': '{SECRET}'}}",
}


def kept(record):
    (found,), _ = read(record)
    return json.dumps([found.envelope, exported(record)])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_secret_headers_are_dropped_and_others_kept(spelling, name):
    text = kept(wrapped(headers=SPELLINGS[spelling](name)))
    assert SECRET not in text
    assert "accept" in text


@pytest.mark.parametrize(
    "record",
    [
        wrapped(f"{URL}?beta=true&key={SECRET}"),
        wrapped(f"https://me:{SECRET}@gateway.example/v1/messages"),
        wrapped(f"https://gateway.example/sk-ant-{SECRET}/v1/messages"),
        wrapped(headers={"x-custom": f"Bearer {SECRET}"}),
        RECORD | {"cookies": [{"name": "session", "value": SECRET}]},
        RECORD | {"api_key": SECRET},
        RECORD | {"tags": {"paid-with": f"sk-ant-{SECRET}"}},
        RECORD | {"command": f"curl -H 'Authorization: Bearer {SECRET}'"},
        REQUEST | {"mcp_servers": [{"name": "wiki", "authorization_token": SECRET}]},
        REQUEST | {"extra_headers": {"X-Api-Key": SECRET}},
    ],
)
def test_credentials_elsewhere_are_dropped(record):
    assert SECRET not in kept(record)


def test_an_error_that_quotes_a_key_keeps_its_other_words():
    body = {"type": "error", "error": {"message": f"The key sk-ant-{SECRET} is disabled"}}
    assert call(body).error.message == "The key [removed] is disabled"


def test_harmless_fields_and_message_text_are_kept():
    request = REQUEST | {
        "max_tokens": 5,
        "stop_sequences": ["Password: ", "END"],
        "metadata": {"author": "a", "author_id": "b", "cache_key": "c", "note": "Bearer bonds"},
        "tools": [{"name": "login", "input_schema": {"properties": {"password": {"type": "string"}}}}],
        "messages": [{"role": "user", "content": f"Use sk-ant-{SECRET}"}],
    }
    headers = {":authority": "api.anthropic.com", "idempotency-key": "k", "anthropic-ratelimit-tokens-limit": "9"}
    record = wrapped(URL + "?beta=true", headers, request) | {"tags": {"auth": "sso"}, "conversation": "auth: fix"}
    assert exported(record) == [record]
