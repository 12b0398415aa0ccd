"""Recognises the folder, and converts each request with its response to an exchange record."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PureWindowsPath

from compactview.history.records import Record
from compactview.history.text import counted
from compactview.history.values import BadRecord, Json, as_text, digest
from compactview.sources.files.bundles import Bundle, BundledFile
from compactview.sources.files.json_values import Scanner, Unreadable, Value
from compactview.sources.files.limits import BadFile
from compactview.sources.interface import Format, Guide, OpenFile, Parser
from compactview.sources.messages_api.conversions import Conversion
from compactview.sources.messages_api.format import exchange_records
from compactview.sources.raw_bodies import bodies, pairing
from compactview.sources.raw_bodies.bodies import Request, Response
from compactview.sources.reading import Reading
from compactview.sources.times import parse_time

LABEL = "raw API bodies"
_INDEX = ("index.jsonl", "index.jsonl.gz")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_OWN_REQUEST = re.compile(rf"{_UUID}\.request\.json(?:\.gz)?")
_BODY = re.compile(r".+\.(?:request|response)\.json(?:\.gz)?")
# A response's file is written within this many seconds of the time in the index. A copy has a later time.
_WRITING_TIME = 10
_MILLISECOND = 0.001


class RawBodies(Format):
    description = "Claude Code's raw API bodies"
    guides = (
        Guide(
            name="Claude Code's raw API bodies",
            where="The folder that `OTEL_LOG_RAW_API_BODIES` names, with its `index.jsonl`",
            command="compactview import ~/claude-bodies --watch",
            tells="Exact requests and what each summary cost. Beside the transcripts, every call counts once",
            lacks="Thinking, and why a request failed. Without the transcripts, the project and the user",
            setup='export CLAUDE_CODE_ENABLE_TELEMETRY=1\nexport OTEL_LOG_RAW_API_BODIES="file:$HOME/claude-bodies"',
        ),
    )

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)

    def bundle(self, names: Sequence[str]) -> Bundle | None:
        found = sorted(filter(_BODY.fullmatch, names))
        index = [name for name in _INDEX if name in names][:1]
        # Clients before 2.1.274 write no index. Then only the names tell the folder from one of other saved bodies.
        leads = index + list(filter(_OWN_REQUEST.fullmatch, found))
        return Bundle(leads[0], index + found, bool(index)) if leads else None


class _Parser(Parser):
    """Bodies never change once they are whole, so the cursor is just a short hash of each file that has been read."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._files = {bodies.plain_name(file): file for file in reading.bundle if _BODY.fullmatch(file.name)}
        self._done: set[str] = set()
        # When each call in the index ended, by the name of its request.
        self._ended: dict[str, float | None] = {}
        # Whether the files' times can date the calls. The index may show that they are those of a copy.
        self._has_own_times = all(file.is_on_disk for file in reading.bundle)

    def accepts(self, value: Value) -> bool:
        return "request_file" in value.data and "response_file" in value.data

    def read(self, value: Value) -> Iterator[Record]:
        self.can_resume = False
        raise BadFile(
            "this is the index of Claude Code's raw API bodies; give its whole folder, or a zip archive of it"
        )

    def accepts_file(self, head: str) -> bool:
        return bool(self._files)

    def read_file(self, file: OpenFile) -> Iterator[Record]:
        reading = self.reading
        reading.recognise(LABEL)
        self._done = set(reading.cursor.split()) & set(map(_mark, self._files.values()))
        unlisted = dict(self._files)
        if any(each.name in _INDEX for each in reading.bundle):
            for value in Scanner(file.text):
                if isinstance(value, Unreadable):
                    if not (value.torn and reading.growing):
                        reading.report(value.line, value.cause)
                    continue
                with reading.reporting(value.line):
                    yield from self._read_line(value, unlisted)
        yield from self._read_unlisted([each for each in unlisted.values() if _mark(each) not in self._done])
        reading.cursor = " ".join(sorted(self._done))

    def _read_line(self, value: Value, unlisted: dict[str, BundledFile]) -> Iterator[Record]:
        line = value.data
        # Only the last part of a path counts, so that an index cannot name a file outside its folder.
        names = [PureWindowsPath(as_text(line.get(f"{side}_file"))).name for side in ("request", "response")]
        if not any(names):
            raise BadRecord("this line of the index names no file")
        for name in names:
            unlisted.pop(name, None)
        sent, received = files = [self._files.get(name) for name in names]
        moment = parse_time(line.get("timestamp"))
        self._ended[names[0]] = ended = moment.timestamp() if moment else None
        if ended and received and abs(received.modified - ended) > _WRITING_TIME:
            self._has_own_times = False
        if all(file and _mark(file) in self._done for file in files):
            return
        request, response = (self._load(name, value.line) if name else None for name in names)
        if response is None and names[1]:
            return  # Alone, the request would be a second call beside the one that a later reading finds.
        record = {"request": request, "response": response, "request_id": line.get("request_id")}
        began = sent.modified if sent and self._has_own_times else None
        conversion = Conversion(LABEL, writes_summary=line.get("query_source") == "compact")
        yield from self._records(record | _times(began, ended), value.line, conversion)
        if request is not None:
            self._done.update(_mark(file) for file in files if file)

    def _read_unlisted(self, files: list[BundledFile]) -> Iterator[Record]:
        """Reads what the index does not name: requests that failed, and all that an older client wrote."""
        described = [self._describe(file) for file in files]
        requests = [each for each in described if isinstance(each, Request)]
        responses = [each for each in described if isinstance(each, Response)]
        paired = pairing.pair(requests, responses)
        has_times = self._has_own_times and (paired.has_own_times or bool(self._ended))
        answered = self._indexed_requests({request.file.size for request in paired.unanswered})
        answered |= {call.request.content: None for call in paired.calls if call.request}
        bundle = self.reading.bundle
        now = time.time() if bundle[0].is_on_disk else max(file.modified for file in bundle)
        for request in paired.unanswered:
            # Until a request has been repeated or is old, its response may still be on the way.
            if request.content in answered or now - request.file.modified > pairing.LONGEST_CALL or not request.session:
                retried = answered.get(request.content)
                began = request.file.modified if has_times else retried and retried - _MILLISECOND
                conversion = Conversion(LABEL, id=bodies.plain_name(request.file))
                yield from self._read_pair(request, None, _times(began, None), conversion)
        for call in paired.calls:
            began = call.request.file.modified if call.request else None
            times = _times(began, call.response.file.modified) if has_times else {}
            conversion = Conversion(LABEL, session=call.session, writes_summary=call.is_summary)
            yield from self._read_pair(call.request, call.response, times, conversion)
        if paired.doubtful and not self.reading.growing:
            count = counted(len(paired.doubtful), "request")
            self.reading.report(None, f"{count} left out: no index says which response is whose. The responses count")

    def _indexed_requests(self, sizes: set[int]) -> dict[bytes, float | None]:
        """Returns when each indexed call ended, by its request's content. Only requests of these sizes are read."""
        files = (file for name in self._ended if (file := self._files.get(name)) and file.size in sizes)
        described = (each for each in map(self._describe, files) if isinstance(each, Request))
        return {request.content: self._ended[bodies.plain_name(request.file)] for request in described}

    def _read_pair(
        self, request: Request | None, response: Response | None, times: Json, conversion: Conversion
    ) -> Iterator[Record]:
        sides = {side: each.file for side, each in (("request", request), ("response", response)) if each}
        first = next(iter(sides.values()))
        with self.reading.reporting(None, f"{first.name}: "):
            record = {side: bodies.load(file) for side, file in sides.items()} | times
            for each in self._records(record, None, conversion):
                folder = self.reading.name.removesuffix(PureWindowsPath(self.reading.name).name)
                each.origin = each.origin._replace(file=folder + first.name)
                yield each
            # A response without its request is read again, since a later request may show which one it answers.
            if request:
                self._done.update(map(_mark, sides.values()))

    def _records(self, record: Json, line: int | None, conversion: Conversion) -> list[Record]:
        record = {name: value for name, value in record.items() if value is not None}
        return exchange_records(self.reading, conversion.added_to(record), line)

    def _load(self, name: str, line: int | None) -> Json | None:
        """Returns None for a file that is missing or unreadable. That is no problem while it may yet be written."""
        try:
            if name not in self._files:
                raise bodies.Unfinished("it is not in the folder")
            return bodies.load(self._files[name])
        except BadFile:
            raise
        except BadRecord as error:
            if not (isinstance(error, bodies.Unfinished) and self._may_yet_be_written(name)):
                self.reading.report(line, f"{name}: {error}")
            return None

    def _may_yet_be_written(self, name: str) -> bool:
        """The client does not wait for its last write when it ends, so a file can stay empty or half written."""
        file = self._files.get(name)
        return self.reading.growing and (file is None or time.time() - file.modified <= _WRITING_TIME)

    def _describe(self, file: BundledFile) -> Request | Response | None:
        if (body := self._load(bodies.plain_name(file), None)) is not None:
            with self.reading.reporting(None, f"{file.name}: "):
                return bodies.describe(file, body, self.reading.pool)
        return None


def _mark(file: BundledFile) -> str:
    return digest(file.name, str(file.size))[:6].hex()


def _times(began: float | None, ended: float | None) -> Json:
    """Where only its end is known, a call is dated by that."""
    if (moment := min(filter(None, (began, ended)), default=None)) is None:
        return {}
    duration = {"duration_ms": round(1000 * max(0, ended - began))} if began and ended else {}
    return {"started_at": datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")} | duration
