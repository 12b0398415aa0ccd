"""Recognises the many ways in which Messages API calls are saved, and converts each to exchange records."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.history.values import Json, as_text
from compactview.sources.files.json_values import Value
from compactview.sources.files.limits import MAX_CASSETTE, MAX_RECORD, MIB, BadFile
from compactview.sources.interface import CallBuilder, CallChanges, Guide, OpenFile, Parser, RecordFormat
from compactview.sources.messages_api import batches, cassette, client_sessions, event_stream, exchange, har, wrappers
from compactview.sources.messages_api.conversions import Conversion
from compactview.sources.reading import Reading

_STREAM_START = re.compile(
    r'^(?<!message_start\n)(?=event: ?message_start|data: ?\{ ?"type": ?"message_start")', re.MULTILINE
)


class MessagesApi(RecordFormat):
    name = exchange.FORMAT
    description = (
        "an exchange log (JSON Lines or a JSON array), a HAR file, a VCR cassette, batch results, "
        "a request, response, event stream or messages array"
    )
    guides = (
        Guide(
            name="Your own agent",
            where="Its log of API calls, a HAR file or a VCR cassette",
            command="compactview import agent.jsonl --watch",
            tells="Exact requests, replies, errors and usage",
            lacks="Calls that were not logged, as failed ones often are not",
        ),
    )
    is_one_call = True

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)

    def call_builder(self) -> CallBuilder:
        return _CallBuilder()

    def restore(self, record: Record) -> Iterator[tuple[int | None, Json]]:
        yield record.origin.line, exchange.restore(record)

    def calls_in(self, record: Record) -> list[Call]:
        return [_call(record)]

    def client_session(self, record: Record) -> str:
        named = client_sessions.session_in(exchange.parameters_of(record))
        return named or Conversion.of(record.envelope["record"]).session

    def names_user(self, record: Record) -> bool:
        return bool(record.envelope["record"].get("user"))

    def remainder_without_text(self, record: Record) -> bytes:
        return exchange.remainder_without_text(record) if record.remainder else b""


def exchange_records(reading: Reading, value: Json, line: int | None) -> list[Record]:
    """Returns the record for an object in the shape of an exchange log's, or none if it is for another endpoint."""
    record = exchange.read(value, reading.origin(line), reading.pool)
    if record is None:
        reading.passed_over += 1
        return []
    if not reading.may_purge:
        history = record.context.messages() if record.context else []
        reading.check_placeholders(block for message in (*history, *record.messages) for block in message.blocks)
    return [record]


def _call(record: Record) -> Call:
    return Conversion.of(record.envelope["record"]).amend(exchange.call(record))


class _CallBuilder(CallBuilder):
    def __init__(self) -> None:
        self._calls: list[Call] = []

    def add(self, records: Sequence[Record]) -> CallChanges:
        new = [_call(record) for record in records]
        self._calls += new
        return CallChanges(new, [], starts_over=False)

    def calls(self) -> list[Call]:
        return self._calls


class _Parser(Parser):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        # Consecutive stream events or messages, which make one record together.
        self._pieces: list[Value] = []

    def accepts_file(self, head: str) -> bool:
        return cassette.is_cassette(head) or (event_stream.is_stream(head) and '"message_start"' in head)

    def read_file(self, file: OpenFile) -> Iterator[Record]:
        if cassette.is_cassette(file.head):
            self.reading.format = "VCR cassette"
            yield from self._read_object(cassette.parse(file.text.read(MAX_CASSETTE + 1)), None)
            return
        text = file.text.read(MAX_RECORD + 1)
        if len(text) > MAX_RECORD:
            raise BadFile(f"an event stream may hold at most {MAX_RECORD // MIB} MiB")
        self.reading.recognise("event stream")
        for stream in _STREAM_START.split(text):
            if '"message_start"' in stream:
                with self.reading.reporting(None):
                    yield from exchange_records(self.reading, {"response": stream}, None)

    def accepts(self, value: Value) -> bool:
        data = value.data
        if exchange.recognise(data) is not None or _starts_stream(data) or _has_role(data) or self._continues(value):
            return True
        return har.entries(data) is not None or cassette.interactions(data) is not None

    def read(self, value: Value) -> Iterator[Record]:
        if self._continues(value):
            self._pieces.append(value)
            return
        yield from self.flush()
        if _starts_stream(value.data) or (_has_role(value.data) and exchange.recognise(value.data) is None):
            self.reading.recognise("event stream" if _starts_stream(value.data) else "messages array")
            self._pieces, self.can_resume = [value], False
        else:
            yield from self._read_object(value.data, value.line)

    def interrupt(self) -> Iterator[Record]:
        return self.flush()

    def flush(self) -> Iterator[Record]:
        if not self._pieces:
            return
        line, pieces = self._pieces[0].line, [piece.data for piece in self._pieces]
        self._pieces = []
        with self.reading.reporting(line):
            if _starts_stream(pieces[0]):
                yield from exchange_records(self.reading, {"response": event_stream.as_stream(pieces)}, line)
            else:
                yield from exchange_records(self.reading, {"request": {"messages": pieces}}, line)

    def _continues(self, value: Value) -> bool:
        if not self._pieces:
            return False
        if _starts_stream(self._pieces[0].data):
            is_event = as_text(value.data.get("type")) in event_stream.EVENT_TYPES | {"error"}
            return is_event and not _starts_stream(value.data)
        # A saved history may hold whole responses among its messages.
        return _has_role(value.data) and not value.new_array

    def _read_object(self, data: Json, line: int | None) -> Iterable[Record]:
        if (entries := har.entries(data)) is not None:
            return self._read_entries("HAR", entries, har.exchange)
        if (entries := cassette.interactions(data)) is not None:
            return self._read_entries("VCR cassette", entries, cassette.exchange)
        if (record := exchange.recognise(data)) is None:
            self.reading.report(line, "this object has neither a request nor a response", noise=True)
            return ()
        if batches.is_result(data):
            self.reading.recognise("batch results")
            if batches.was_never_sent(data):
                self.reading.passed_over += 1
                return ()
        is_wrapped = wrappers.is_wrapped(record.get("request"))
        self.reading.recognise("wrapped bodies" if is_wrapped else "exchange log" if record is data else "bare body")
        return exchange_records(self.reading, record, line)

    def _read_entries(self, label: str, entries: list[Json], convert: Callable[[Json], Json]) -> Iterator[Record]:
        self.reading.format, self.can_resume = label, False
        for number, entry in enumerate(entries, 1):
            with self.reading.reporting(None, f"entry {number}: "):
                yield from exchange_records(self.reading, convert(entry), None)


def _starts_stream(value: Json) -> bool:
    return value.get("type") == "message_start"


def _has_role(value: Json) -> bool:
    return isinstance(value.get("role"), str) and "content" in value
