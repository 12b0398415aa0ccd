"""Random logs: a few clients at once, who make every kind of call and some mistakes."""

from datetime import timedelta

from hypothesis import strategies as st

from tests.builders import START, Client, image, system, user


def _swap(client, keep=0, meanwhile=0):
    block = client.compact(client.messages[: len(client.messages) - keep])
    client.talk(meanwhile)
    client.swap(block, keep + 2 * meanwhile)
    client.turn()


def _retry(client):
    client.messages.append(user("Try this."))
    client.fail()
    client.answer()


def _rewind(client):
    del client.messages[-2:]
    client.turn()


def _own_summary(client):
    summary = f"Notes {len(client.records)} of {client.name}. " * 20
    client.turn("Sum up.", reply=summary)
    client.messages = [user(f"So far: {summary}")]
    client.answer()


def _thread(client):
    previous = client.turn()["response"]["id"]
    client.send([user("On the thread.")], thread={"type": "continue", "previous_message_id": previous})


def _clear(client):
    edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": len(client.records)}
    client.use_tool()["response"]["context_management"] = {"applied_edits": [edit]}


def _record_twice(client):
    record = client.turn()
    client.records += [{"response": record["response"], "started_at": record["started_at"]}, record | {"user": "ops"}]


def _drop_block(client):
    client.compact()
    del client.messages[:-2]
    client.turn()


MOVES = {
    "turn": Client.turn,
    "common reply": lambda client: client.turn("Go on.", reply="Done."),
    "image": lambda client: client.turn("Look.", image()),
    "system": lambda client: client.messages.append(system("Never push to main.")),
    "tool": Client.use_tool,
    "swap": _swap,
    "keep tail": lambda client: _swap(client, keep=2),
    "background": lambda client: _swap(client, meanwhile=1),
    "threshold": Client.threshold,
    "pause": lambda client: client.swap(client.threshold(paused=True)),
    "null block": lambda client: client.threshold(failed=True),
    "no summary": lambda client: client.compact(stop_reason="max_tokens"),
    "rejected": lambda client: client.fail(compaction={"type": "summarize"}),
    "own summary": _own_summary,
    "retry": _retry,
    "rewind": _rewind,
    "thread": _thread,
    "clear": _clear,
    "recorded twice": _record_twice,
    "dropped block": _drop_block,
    "unanswered": lambda client: client.turn().pop("response"),
    "label a": lambda client: client.fields.update(conversation="a"),
    "label b": lambda client: client.fields.update(conversation="b"),
    "no label": lambda client: client.fields.clear(),
    "slow clock": lambda client: setattr(client, "now", client.now - timedelta(minutes=2)),
}


def play(scripts):
    """The records of one client for each list of moves, oldest first."""
    records = []
    for number, moves in enumerate(scripts):
        client = Client(f"agent{number}", start=START)
        for move in ("common reply", *moves):
            MOVES[move](client)
        records += client.records
    return sorted(records, key=lambda record: record["started_at"])


scripts = st.lists(st.lists(st.sampled_from(list(MOVES)), max_size=7), min_size=1, max_size=3)


def jumbled(records, random):
    """The same records in another order, some of them repeated."""
    result = records + random.choices(records, k=random.randint(0, 4))
    random.shuffle(result)
    return result
