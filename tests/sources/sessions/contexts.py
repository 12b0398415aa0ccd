"""Ways to look at the calls that a session was read into."""

from compactview.history.content import full_text
from compactview.sources.calls import read_calls
from tests.builders import log
from tests.sources.logs import read


def calls_of(*files):
    records = []
    for number, lines in enumerate(files):
        found, reader = read(log(lines))
        assert reader.problems == []
        for record in found:
            record.origin, record.sequence = record.origin._replace(file=f"file {number}"), len(records) + 1
            records.append(record)
    return read_calls(records)


def sent(call):
    return [full_text(message) for message in call.context.messages()]


def figures(compaction):
    names = ("kind", "outcome", "messages_replaced", "messages_kept", "tokens_before", "tokens_after", "cost_usd")
    return tuple(compaction[name] for name in names)
