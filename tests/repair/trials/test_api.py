import pytest

from compactview.repair.trials.api import KEY_VARIABLE, URL_VARIABLE, Api, Unavailable
from tests.builders import user
from tests.fake_api import MODEL, ON_DEMAND, Reply, server

KEY = "dummy-key-for-trials"
REQUEST = {"model": MODEL, "max_tokens": 64_000, "compaction": {"type": "summarize"}, "messages": [user("Hi")]}


def test_the_sdks_own_variables_are_not_enough(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert Api.from_environment() is None


def test_only_our_variables_decide_what_goes_where(fake_api, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f" {KEY}\n")
    monkeypatch.setenv(URL_VARIABLE, fake_api.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{fake_api.url}/other")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer other\nX-Gateway: other")
    api = Api.from_environment()
    assert api.summarise(REQUEST, [ON_DEMAND]).reply.compaction_blocks
    (received,) = fake_api.requests
    assert received.body == REQUEST | {"stream": True}
    assert received.headers["authorization"] == f"Bearer {KEY}"
    assert "other" not in f"{received.target} {received.headers}"
    assert KEY not in repr(api)


def test_the_models_are_those_whose_capabilities_say_so(fake_api, monkeypatch):
    assert [model.id for model in Api(KEY, fake_api.url).models()] == [MODEL]
    supported = {"compaction": {"supported": True, "summarize": {"supported": True}}}
    listed = {MODEL: None, "claude-haiku-4-5": supported, "claude-opus-4-5": {"compaction": None}}
    monkeypatch.setattr(server, "model_info", lambda name: {"id": name, "capabilities": listed[name]})
    assert [model.id for model in Api(KEY, fake_api.url).models()] == ["claude-haiku-4-5"]


def test_a_wrong_address_gives_no_models(fake_api):
    with pytest.raises(Unavailable) as raised:
        Api(KEY, f"{fake_api.url}/wrong").models()
    assert raised.value.error.status == 404


@pytest.mark.parametrize("reply", [Reply(status=529), Reply(cut_after=0), Reply(cut_after=1)])
def test_a_failed_call_is_never_sent_again(fake_api, reply):
    fake_api.script(reply)
    assert Api(KEY, fake_api.url).summarise(REQUEST, [ON_DEMAND]).error.is_passing
    assert len(fake_api.requests) == 1


@pytest.mark.parametrize("key", [KEY, f"{KEY}\nmore", f"{KEY}é"])
def test_no_error_quotes_the_key(fake_api, key):
    fake_api.script(Reply(status=401, error_message=f"Unknown key {KEY}"))
    error = Api(key, fake_api.url).summarise(REQUEST, [ON_DEMAND]).error
    assert error.message
    assert KEY not in error.message
