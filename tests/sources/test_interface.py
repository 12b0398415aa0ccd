"""Small made-up formats, each added with one entry in the registry."""

import io
import json
import zipfile

import pytest

from compactview.history.calls import Call, Origin
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.sources.exports import export
from compactview.sources.files.bundles import Bundle
from compactview.sources.files.following import resume
from compactview.sources.files.limits import BadFile
from compactview.sources.files.paths import inputs
from compactview.sources.gathering import gather
from compactview.sources.interface import CallChanges, Format, Parser
from compactview.sources.messages_api.format import exchange_records
from compactview.sources.reader import Reader, not_a_log
from compactview.sources.sessions import chunks
from compactview.sources.sessions.format import SessionFormat
from compactview.sources.sessions.grouping import SessionBuilder
from tests.builders import log
from tests.sources.logs import LINE, REQUEST, RESPONSE, problem, read
from tests.transcripts import Session


@pytest.fixture
def register(monkeypatch):
    return lambda format: monkeypatch.setattr(formats, "FORMATS", [format, *formats.FORMATS])


class Diary(SessionFormat):
    """Only its header line names the session."""

    name, description, lines_name_session = "diary", "a diary", False

    def is_line(self, line, session):
        if line.get("diary") == 2:
            raise BadFile("version 2 of diaries is not supported")
        return "diary" in line or (session.startswith("diary ") and "said" in line)

    def label(self, line):
        return "diary"

    def named_session(self, line):
        return f"diary {line['id']}" if "diary" in line else ""

    def named_project(self, line, file):
        return line.get("folder", "")

    def split_line(self, line):
        fields = {name: value for name, value in line.items() if name != "said"}
        return chunks.SplitLine(fields, {"role": "assistant", "content": line["said"]} if "said" in line else None, {})

    def join_line(self, fields, message, rest):
        return fields | ({"said": message.text} if message else {})

    def line_id(self, session, number, fields):
        return f"{session} {number}"

    def session_builder(self, first_chunks):
        return DiaryBuilder()


class DiaryBuilder(SessionBuilder):
    def __init__(self):
        self.made = []

    def add(self, records):
        new = [
            Call(project=r.project, origin=Origin("", n), records=(), name=f"{chunks.session_of(r)}:{n}", reply=message)
            for r in records
            for n, _, message in chunks.lines_of(r)
            if message
        ]
        self.made += new
        return CallChanges(new, [], False)

    def calls(self):
        return self.made


def said(records):
    return [(call.project, call.name, call.reply.text) for call in read_calls(records) if not call.sessions]


def test_a_session_with_a_header_line_is_resumed_and_exported_among_other_records(register):
    register(Diary())
    file = io.BytesIO(log([{"diary": 1, "id": "a", "folder": "shop"}, {"said": "One"}]))
    first = list(reader := Reader(file, "a.jsonl"))
    position = reader.position(file)
    file.seek(0, io.SEEK_END)
    file.write(log([{"said": "Two"}]))
    later = list(Reader(file, "a.jsonl", start=resume(file, position, has_grown=True)))
    records = [*first, *read(log(Session().talk(1).lines))[0], *later]
    assert said(records) == [("shop", "diary a:2", "One"), ("shop", "diary a:3", "Two")]
    assert [record.key for record in read(b"".join(export.lines(records)))[0]] == [record.key for record in records]


def test_a_format_is_listed_as_accepted_and_refuses_a_version_by_name(register):
    register(Diary())
    assert "a diary, " in not_a_log()
    assert problem({"diary": 2}) == "version 2 of diaries is not supported"


def test_a_stored_record_of_an_unknown_format_is_an_error():
    (record,), _ = read(LINE)
    record.format = "diary"
    with pytest.raises(formats.UnknownFormat, match="'diary'; upgrade"):
        read_calls([record])


class Bodies(Format):
    """An index names the files that hold each call."""

    def parser(self, reading):
        return IndexParser(reading)

    def bundle(self, names):
        return Bundle("list.jsonl", list(names), has_index=True) if "list.jsonl" in names else None


class IndexParser(Parser):
    def accepts(self, value):
        return "files" in value.data

    def read(self, value):
        self.reading.recognise("bodies")
        files, bodies = {file.name: file for file in self.reading.bundle}, {}
        for side, name in value.data["files"].items():
            with files[name].open() as stream:
                bodies[side] = json.load(stream)
        return exchange_records(self.reading, bodies, value.line)


def test_an_index_stands_for_the_files_that_it_names(register, tmp_path):
    register(Bodies())
    (path := tmp_path / "list.jsonl").write_text(json.dumps({"files": {"request": "1.body", "response": "2.body"}}))
    (tmp_path / "1.body").write_text(json.dumps(REQUEST))
    (before,) = inputs([tmp_path])
    (tmp_path / "2.body").write_text(json.dumps(RESPONSE))
    (after,) = inputs([tmp_path])
    assert after.fingerprint(path.stat()) != before.fingerprint(path.stat())
    ((call,),), problems = gather([tmp_path])
    assert (call.system, call.reply.text, problems) == ("Be brief.", "Hello there", [])


class Zip(Format):
    def parser(self, reading):
        return ZipParser(reading)


class ZipParser(Parser):
    def accepts_file(self, head):
        return head.startswith("PK\x03\x04")

    def read_file(self, file):
        self.reading.recognise("zip")
        archive = zipfile.ZipFile(file.data)
        for name in archive.namelist()[int(self.reading.cursor or 0) :]:
            yield from file.read_member(archive.open(name), name)
        self.reading.cursor = str(len(archive.namelist()))


def test_a_binary_file_holds_other_files_and_is_resumed_at_a_cursor(register):
    register(Zip())
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("calls.jsonl", LINE + "{broken\n")
        archive.writestr("notes.txt", "Not a log")
    records, reader = read(file.getvalue())
    assert [record.origin for record in records] == [("calls.jsonl", 1)]
    assert [found.message.partition(": ")[0] for found in reader.problems] == ["calls.jsonl:2"]
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("later.jsonl", LINE)
    start = resume(file, reader.position(file), has_grown=False)
    assert [record.origin.file for record in Reader(file, "log", start=start)] == ["later.jsonl"]
