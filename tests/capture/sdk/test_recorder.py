import asyncio
import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from click.testing import CliRunner

from compactview.capture import Recorder, labels
from compactview.capture.sdk import streams
from compactview.cli.main import main
from compactview.sources.messages_api.event_stream import assemble
from tests.capture.recording import question, read_log, run_python, warnings_in
from tests.fake_api import MODEL, ON_DEMAND, Reply
from tests.waiting import until


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls.jsonl"


@pytest.fixture
def recorder(log):
    with Recorder(log) as recorder:
        yield recorder


@pytest.fixture
def client(fake_api, recorder):
    return fake_api.client(middleware=[recorder])


@pytest.fixture
def recorded(recorder, log):
    return lambda: recorder.close() or read_log(log)


def checked(log):
    report = json.loads(CliRunner().invoke(main, ["check", "--json", str(log)]).stdout)
    assert report["problems"] == []
    return report


def streamed_text(record):
    return assemble(record["response"])[0]["content"][0]["text"]


@pytest.mark.parametrize("gzip", [False, True])
def test_a_call_is_recorded_with_exactly_the_allowed_fields(fake_api, client, recorded, gzip):
    fake_api.script(Reply("Grüße", gzip=gzip, headers={"set-cookie": "a=b"}))
    message = client.messages.create(**question())
    [record] = recorded()
    assert record.keys() == {"started_at", "duration_ms", "request_id", "betas", "status", "request", "response"}
    assert (record["request"], record["response"]) == (question(), message.to_dict())
    assert (record["status"], record["betas"], record["request_id"][:4]) == (200, [], "req_")


def test_betas_are_recorded_and_mcp_credentials_are_not(fake_api, client, recorded, log):
    server = {"type": "url", "name": "m", "url": "https://u:s3cret@m.test/x?k=s3cret", "authorization_token": "s3cret"}
    client.beta.messages.create(**question(betas=[ON_DEMAND], mcp_servers=[server]))
    [record] = recorded()
    assert record["betas"] == [ON_DEMAND]
    assert record["request"]["mcp_servers"] == [{"type": "url", "name": "m", "url": "https://m.test/x"}]
    assert fake_api.requests[0].body["mcp_servers"] == [server]


def test_other_endpoints_are_passed_over(client, recorded):
    client.messages.count_tokens(model=MODEL, messages=question()["messages"])
    client.models.list()
    assert recorded() == []


@pytest.mark.parametrize("gzip", [False, True])
def test_a_stream_is_recorded_when_it_ends(fake_api, client, log, gzip):
    fake_api.script(Reply("Grüße aus Köln", gzip=gzip))
    with client.messages.stream(**question()) as stream:
        assert stream.get_final_text() == "Grüße aus Köln"
    assert stream.response.elapsed.total_seconds() > 0
    until(lambda: read_log(log))
    assert streamed_text(read_log(log)[0]) == "Grüße aus Köln"


def test_a_body_that_the_caller_streams_raw_is_recorded(fake_api, client, recorded):
    fake_api.script(Reply(gzip=True))
    with client.messages.with_streaming_response.create(**question()) as response:
        body = response.json()
    assert [record["response"] for record in recorded()] == [body]


@pytest.mark.parametrize("events", [0, 1])
@pytest.mark.parametrize("ending", ["closed", "dropped", "left open"])
def test_an_abandoned_stream_is_recorded_once_as_far_as_it_was_read(fake_api, client, recorded, log, ending, events):
    fake_api.script(Reply(hold=(hold := threading.Event()), gzip=True))
    stream = client.messages.create(**question(stream=True))
    for _ in range(events):
        next(stream)
    if ending == "closed":
        stream.close()
    elif ending == "dropped":
        del stream
    if ending != "left open":
        until(lambda: read_log(log))
    [record] = recorded()
    hold.set()
    assert record.get("response", "").count("event: ") == events
    assert checked(log)["totals"]["calls"] == 1


def test_a_broken_stream_raises_as_usual_and_is_recorded(fake_api, client, recorded):
    fake_api.script(Reply(cut_after=2))
    with pytest.raises(anthropic.APIConnectionError):
        list(client.messages.create(**question(stream=True)))
    assert [record["response"].count("event: ") for record in recorded()] == [2]


def test_the_copy_of_a_stream_is_bounded(fake_api, client, recorded, monkeypatch):
    monkeypatch.setattr(streams, "MAX_COPIED_BYTES", 1)
    fake_api.script(Reply("Whole.", hold=(hold := threading.Event())))
    with client.messages.stream(**question()) as stream:
        next(stream)
        hold.set()
        assert stream.get_final_text() == "Whole."
    assert recorded()[0]["response"].count("event: ") == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_attempt_is_recorded_with_its_error(fake_api, recorder, recorded, log, stream, asynchronous, monkeypatch):
    monkeypatch.setattr("anthropic._base_client.BaseClient._calculate_retry_timeout", lambda *args, **kwargs: 0)
    fake_api.script(Reply(cut_after=0), Reply(status=529), Reply(status=400))
    options, asked = {"middleware": [recorder], "max_retries": 2}, question(stream=stream)
    create = (fake_api.async_client if asynchronous else fake_api.client)(**options).messages.create
    with pytest.raises(anthropic.BadRequestError, match="A scripted error"):
        asyncio.run(create(**asked)) if asynchronous else create(**asked)
    assert [(record.get("status"), record["response"]["error"]["type"]) for record in recorded()] == [
        (None, "connection_error"),
        (529, "overloaded_error"),
        (400, "invalid_request_error"),
    ]
    assert [conversation["calls"] for conversation in checked(log)["conversations"]] == [3]


def test_a_cancelled_call_is_recorded(fake_api, recorder, recorded):
    fake_api.script(Reply(hold=(hold := threading.Event())))

    async def cancel():
        client = fake_api.async_client(middleware=[recorder])
        task = asyncio.create_task(client.beta.messages.create(**question(betas=[ON_DEMAND])))
        await asyncio.to_thread(until, lambda: fake_api.requests)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    hold.set()
    [record] = recorded()
    assert (record["request"], record["betas"]) == (question(), [ON_DEMAND])
    assert "CancelledError" in record["response"]["error"]["message"]


def test_a_request_is_recorded_as_it_was_sent(fake_api, recorder, recorded):
    def meddle(request, call_next):
        response = call_next(request)
        request.json["messages"].clear()
        return response

    asked = question()
    fake_api.client(middleware=[meddle, recorder]).messages.create(**asked)
    asked["messages"][0]["content"] = "Changed"
    assert recorded()[0]["request"] == question()


def test_every_turn_of_the_tool_runner_is_recorded(fake_api, client, recorded, log):
    @anthropic.beta_tool
    def clock() -> str:
        """The time."""
        return "noon"

    fake_api.script(Reply(tool="clock"), "It is noon.")
    client.beta.messages.tool_runner(**question(tools=[clock])).until_done()
    assert [record["request"] for record in recorded()] == [request.body for request in fake_api.requests]
    assert [conversation["calls"] for conversation in checked(log)["conversations"]] == [2]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "options", "model"),
    [
        ("AnthropicBedrock", {"api_key": "s3cret", "aws_region": "us-east-1"}, "us.anthropic.claude-opus-4-6-v1"),
        ("AnthropicVertex", {"access_token": "s3cret", "region": "global", "project_id": "p"}, f"{MODEL}@20260101"),
    ],
)
def test_a_cloud_call_keeps_its_model_and_betas(fake_api, recorder, recorded, log, kind, options, model, stream):
    client = getattr(anthropic, kind)(base_url=fake_api.url, middleware=[recorder], max_retries=0, **options)
    assert list(client.beta.messages.create(**question(model=model, betas=[ON_DEMAND], stream=stream)))
    [record] = recorded()
    assert (record["request"]["model"], record["betas"]) == (model, [ON_DEMAND])
    assert record["url"].startswith(fake_api.url)
    assert "s3cret" not in log.read_text()
    assert checked(log)["totals"]["cost_usd"] > 0


def test_block_labels_override_those_of_the_recorder(fake_api, log):
    with Recorder(log, project="p", user="u", tags={"a": 1, "b": 1}) as recorder:
        client = fake_api.client(middleware=[recorder])
        with labels(conversation=7, user="v"), labels(tags={"b": 2}):
            stream = client.messages.create(**question(stream=True))
        with labels(conversation="later"):
            list(stream)
        client.messages.create(**question())
    assert [[record.get(name) for name in ("conversation", "project", "user", "tags")] for record in read_log(log)] == [
        ["7", "p", "v", {"a": "1", "b": "2"}],
        [None, "p", "u", {"a": "1", "b": "1"}],
    ]


def own_labels(records):
    return sorted(
        int(r["conversation"]) for r in records if r["conversation"] == r["request"]["messages"][0]["content"]
    )


def test_threads_keep_their_own_labels(client, recorded):
    together = threading.Barrier(8)

    def call(number):
        with labels(conversation=number):
            together.wait()
            client.messages.create(**question(str(number)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(8)))
    assert own_labels(recorded()) == list(range(8))


def test_64_tasks_streaming_at_once_keep_their_own_labels(fake_api, recorder, recorded):
    async def call(client, number):
        with labels(conversation=number):
            await asyncio.sleep(0)
            async with client.messages.stream(**question(str(number))) as stream:
                return await stream.get_final_text()

    async def all_calls():
        async with fake_api.async_client(middleware=[recorder]) as client:
            return await asyncio.gather(*(call(client, number) for number in range(64)))

    texts = asyncio.run(all_calls())
    assert own_labels(recorded()) == list(range(64))
    assert sorted(map(streamed_text, recorded())) == sorted(texts)


def test_a_fault_in_the_recorder_costs_one_warning(client, recorded, monkeypatch, caplog):
    monkeypatch.setattr("compactview.capture.sdk.recorder._Attempt._keep_request", lambda *args: 1 / 0)
    assert all(client.messages.create(**question()).content for _ in range(2))
    assert (recorded(), len(warnings_in(caplog))) == ([], 1)


def test_the_hook_sees_a_streamed_text_whole_and_changes_only_the_record(fake_api, log):
    secret = base64.b32encode(b"long enough to be split over several events").decode()

    def redact(record):
        record["request"]["messages"][0]["content"] = "[gone]"
        return record | {"response": record["response"].replace(secret, "[gone]")}

    fake_api.script(Reply(status=529), f"It is {secret}.")
    with Recorder(log, redact=lambda record: redact(record) if record["status"] == 200 else None) as recorder:
        client = fake_api.client(middleware=[recorder], max_retries=1)
        with client.messages.stream(**(asked := question(secret))) as stream:
            assert secret in stream.get_final_text()
    [record] = read_log(log)
    assert secret.encode() not in fake_api.requests[1].sent
    assert streamed_text(record) == "It is [gone]."
    assert asked["messages"] == fake_api.requests[1].body["messages"] == question(secret)["messages"]


def exits(record):
    raise SystemExit("s3cret")


@pytest.mark.parametrize("hook", [lambda record: record["s3cret"], str, lambda record: {"a": object()}, exits])
def test_a_record_whose_redaction_fails_is_not_written(fake_api, log, caplog, hook):
    with Recorder(log, redact=hook) as recorder:
        client = fake_api.client(middleware=[recorder])
        assert all(client.messages.create(**question()).content for _ in range(3))
    [warning] = warnings_in(caplog)
    assert "redact" in warning
    assert "s3cret" not in caplog.text
    assert read_log(log) == []


def test_a_call_made_by_the_hook_is_not_recorded(fake_api, log):
    with Recorder(log, redact=lambda record: client.messages.create(**question()) and record) as recorder:
        client = fake_api.client(middleware=[recorder])
        client.messages.create(**question())
    assert (len(fake_api.requests), len(read_log(log))) == (2, 1)


def test_an_async_hook_is_refused_at_once(log):
    with pytest.raises(TypeError, match="plain function"):
        Recorder(log, redact=asyncio.sleep)


@pytest.mark.slow
def test_exit_writes_open_streams_and_calls_made_while_exiting(fake_api, log):
    code = f"""
        import atexit, sys
        atexit.register(lambda: client.messages.create(**{question("late")}))
        import anthropic
        from compactview.capture import Recorder
        client = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy", middleware=[Recorder(sys.argv[2])])
        client.messages.create(**{question("plain")})
        next(stream := client.messages.create(**{question("open", stream=True)}))
        assert "django" not in sys.modules
    """
    assert run_python(code, fake_api.url, log).stderr == ""
    assert [record["request"]["messages"][0]["content"] for record in read_log(log)] == ["plain", "open", "late"]
