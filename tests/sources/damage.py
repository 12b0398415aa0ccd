"""One eventful conversation in every format, and ways to damage it."""

import base64
import gzip
import json
from collections import defaultdict
from functools import cache

import yaml
from hypothesis import strategies as st

from compactview.history.annotations import Mark, Mute, Pin, Trial
from compactview.sources.exports import annotations, export
from compactview.sources.purged import purges
from tests.builders import MODEL, START, Client, document, image, log, reviews, system, text, usage, user
from tests.sources.logs import URL, read
from tests.transcripts import Session

RULE = "Never deploy on Fridays. Always ask before you touch /srv/cart.py or SHOP-12."
SUMMARY = "The cart is slow, says SHOP-13. " + " ".join(f"Step {n} of the plan is done, and holds." for n in range(6))
TODOS = {"todos": [{"content": "Profile the cart", "status": "pending"}]}
FULL_USAGE = usage(900, 50, 9000, 2000, service_tier="standard", speed="standard", inference_geo="us") | {
    "cache_creation": {"ephemeral_1h_input_tokens": 500},
    "server_tool_use": {"web_search_requests": 1},
}


def traffic():
    agent = Client("sound", user="u", conversation="c", tags={"team": "shop"}, betas=["compact-2026-09-04"])
    agent.parameters |= {"system": [text("Be brief.") | {"cache_control": {"ttl": "1h"}}], "tools": [{"name": "Edit"}]}
    agent.messages.append(system("Answer in English.", output_config={"effort": "low"}))
    fetched = {"type": "web_fetch_tool_result", "tool_use_id": "w", "content": {"url": URL, "content": document()}}
    reply = [{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "server_tool_use", "id": "w"}, fetched]
    agent.turn(RULE, image(), {"type": "container_upload", "file_id": "f"}, reply=reply, used=FULL_USAGE)
    agent.use_tool(name="TodoWrite", arguments=TODOS)["response"]["context_management"] = {
        "applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1}]
    }
    agent.threshold(summary="We looked at the cart.")
    agent.use_tool("Edited", image(), name="Edit", arguments={"file_path": "/a", "old_string": "a", "new_string": "b"})
    agent.fail(status=400, code="compaction_unavailable", compaction={"type": "summarize"})
    agent.compact(stop_reason="refusal")
    agent.records[-1]["response"]["stop_details"] = {"type": "refusal", "category": "cyber"}
    agent.swap(agent.compact(agent.messages[:-4], compaction={"type": "summarize", "instructions": "Keep it"}), keep=4)
    last = agent.turn(used=FULL_USAGE, thread={"type": "create"})
    agent.send([user("More")], thread={"type": "continue", "previous_message_id": last["response"]["id"]})
    agent.turn("Summarise this.", reply=SUMMARY)
    agent.messages = [user(SUMMARY)]
    agent.answer()
    return agent.records


def session():
    made = Session(sessionId="sound")
    made.turn(RULE, used=FULL_USAGE)
    made.call_tool("t", "TodoWrite", **TODOS)
    made.result("t")
    made.lines += made.subagent("acompact-1").talk(1).lines
    made.call_tool("a", file_path="/a")
    tail = made.result("a")
    made.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["a"]})
    made.compact(SUMMARY, trigger="manual", preservedSegment={"headUuid": tail["uuid"], "tailUuid": tail["uuid"]})
    made.command("Keep")
    made.attach("file", filename="/a")
    made.attach("queued_command", prompt="And this")
    made.compact(keep=[made.turn("Next")])
    made.turn("Last")
    made.add("system", subtype="status", compact_result="failed", compact_error="Too long")
    made.end_turn(usage(), (9000, 900))
    return made


def exported(records):
    (review,) = reviews(records)
    finding, attempt = review.findings()[0], review.conversation.compactions[-2]
    tried = ("default", "a" * 12, attempt.id, attempt.step.id, START, START, MODEL, 9, "Keep it", 2, False, "ok")
    added = [
        Mark("default", finding.id, finding.step.id, "fixed", "A note", "u", START),
        Mute("default", "lost-url", "A note", "u", START),
        Pin("default", "deploy on Fridays", START),
        Trial(*tried, "A summary", "compaction", "", 200, "", "", "", 9, 9, 9, False),
    ]
    return [json.loads(line) for line in (*export.lines(read(log(records))[0]), *annotations.lines(added))]


def purged(records):
    (review,) = reviews(records)
    record = purges.write("default", review.kept_results(), [step.call for step in review.conversation.steps], [1])
    return [json.loads(line) for line in export.lines([record])]


def events(response):
    if "content" not in response:
        return [response]
    found = [{"type": "message_start", "message": response | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(response["content"]):
        deltas = {
            "text": {"type": "text_delta", "text": "."},
            "tool_use": {"type": "input_json_delta", "partial_json": "{}"},
            "compaction": {"type": "compaction_delta", "content": block.get("content")},
        }
        delta = deltas.get(block["type"], {"type": "citations_delta", "citation": {"url": URL}})
        found.append({"type": "content_block_start", "index": index, "content_block": block})
        found.append({"type": "content_block_delta", "index": index, "delta": delta})
    return [*found, {"type": "message_delta", "delta": {"stop_reason": response["stop_reason"]}, "usage": usage()}]


def wrapped(record, body=lambda value: value):
    headers = {"anthropic-beta": ["compact-2026-09-04"], "date": "Mon, 01 Jun 2026 09:00:00 GMT", "request-id": "r"}
    return {
        "request": {"method": "POST", "url": URL, "headers": headers, "body": body(record["request"])},
        "response": {"status": {"code": record.get("status", 200)}, "body": body(record["response"])},
        "recorded_at": record["started_at"],
    }


def har_entry(record):
    sent = {"url": URL, "headers": [{"name": "anthropic-beta", "value": "x"}]}
    content = {"encoding": "base64", "text": base64.b64encode(json.dumps(record["response"]).encode()).decode()}
    return {
        "startedDateTime": record["started_at"],
        "time": 20,
        "request": sent | {"postData": {"text": json.dumps(record["request"])}},
        "response": {"status": record.get("status", 200), "content": content},
    }


def _pretty(values):
    return "\n".join(json.dumps(value, indent=1) for value in values).encode()


def _event_stream(values):
    return "".join(f"event: message\ndata: {json.dumps(value)}\n\n" for value in values).encode()


def _yaml(values):
    return yaml.safe_dump_all(values).encode()


@cache
def sound():
    """For each format, its values as JSON text and what writes them as a file."""
    records, made = traffic(), session()
    formats = {
        "exchange log": (records, log),
        "array": ([records], _pretty),
        "wrapped": ([wrapped(record) for record in records], log),
        "bare bodies": ([record[side] for record in records for side in ("request", "response")], log),
        "bare messages": (records[-2]["request"]["messages"], log),
        "streamed responses": ([record | {"response": events(record["response"])} for record in records], log),
        "event stream": ([event for record in records for event in events(record["response"])], _event_stream),
        "HAR": ([{"log": {"entries": [har_entry(record) for record in records]}}], _pretty),
        "cassette": ([{"interactions": [wrapped(r, lambda v: {"string": json.dumps(v)}) for r in records[:2]]}], _yaml),
        "transcript": (made.lines, log),
        "SDK stream": (made.stream, log),
        "session, stream and fork": (made.lines + made.stream + made.fork().talk(1).lines, log),
        "export": (exported(records), log),
        "export after a purge": (purged(records), log),
        "gzip": (records, lambda values: gzip.compress(log(values), mtime=0)),
    }
    return {name: (json.dumps(values), write) for name, (values, write) in formats.items()}


def places(value, field="", found=None):
    """Each holder with its key, by field. An item of a list is a field too."""
    found = defaultdict(list) if found is None else found
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        name = key if isinstance(key, str) else f"{field}[]"
        found[name].append((value, key))
        places(value[key], name, found)
    return found


DROPPED = object()
EDGES = [None, True, -1, 0, 0.5, 10**10 - 1, 2**63, 1e308, float("nan"), float("inf"), "", " ", [], [[]], [{}], {}]
EDGES += ["\x00", "\ud800", "x" * 300, "0001-01-01T00:00:00+23:00", "1970-01-01", "2199-12-31T23:59:59"]
WORDS = st.sampled_from(
    [
        *("type", "body", "content", "string", "headers", "url", "error", "usage", "role", "text", "value", "id"),
        *("user", "assistant", "system", "result", "compact_boundary", "compaction", "tool_use", "tool_result"),
    ]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def change(slots, value):
    for holder, key in reversed(slots):
        if value is DROPPED:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(value))


@st.composite
def with_damaged_fields(draw):
    values, write = sound()[draw(st.sampled_from(list(sound())))]
    values = json.loads(values)
    for _ in range(draw(st.integers(1, 4))):
        if fields := places(values):
            slots = fields[draw(st.sampled_from(list(fields)))]
            # Another record's value makes ids collide and links go round in circles.
            borrowed = st.sampled_from(slots).map(lambda slot: slot[0][slot[1]])
            value = draw(st.just(DROPPED) | st.sampled_from(EDGES) | ANY_JSON | borrowed)
            # Only damage that is resent with the history gets past the linker.
            change(slots if draw(st.booleans()) else [draw(st.sampled_from(slots))], value)
    return write(values)


@st.composite
def with_damaged_bytes(draw):
    values, write = sound()[draw(st.sampled_from(list(sound())))]
    data = write(json.loads(values))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(data) + 1)))
        inserted = draw(st.binary(max_size=4) | st.text('{}[]",:\\\n\r -9e&*!', max_size=3).map(str.encode))
        data = data[:start] + inserted + data[start + draw(st.sampled_from([0, 1, 2, 30, 900, len(data)])) :]
    return data
