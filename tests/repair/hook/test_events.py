"""What `compactview hook` answers, given an event and a transcript."""

import codecs
import json

import pytest

from compactview.analysis.statements.compactions import judgement_of
from compactview.analysis.statements.extraction import extract
from compactview.sources.claude_code.skimming import main_thread
from tests.builders import log
from tests.cli.running import Command
from tests.transcripts import Session, conversation

RULE = "Never push to the release branch."
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def event(path, **fields):
    return json.dumps({"hook_event_name": "SessionStart", "source": "compact", "transcript_path": str(path)} | fields)


@pytest.fixture
def added(command):
    def run(data, **fields):
        (path := command.folder / "session.jsonl").write_bytes(data if isinstance(data, bytes) else log(data.lines))
        done = command("hook", stdin=event(path, **fields))
        assert done.stderr == ""
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    return run


def entries(text):
    return [line.partition(". ")[2] for line in text.splitlines() if line[:1].isdigit()]


def answer(session, tool, content):
    return session.say([{"type": "tool_result", "tool_use_id": tool, "content": content}])


def work(session, name):
    for number in range(3):
        session.call_tool(f"{name}{number}")
        session.add("progress", data={"type": "hook_progress"})
        session.result(f"{name}{number}")


def eventful():
    session = Session()
    session.say(f"Tidy the invoice module. {RULE}")
    work(session, "a")
    asked = session.reply("Shall I rewrite the parser, or patch it?")
    session.turn("Rewrite the whole thing in Rust.")
    session.tip = asked["uuid"]
    session.say("No, the second one.")
    session.call_tool("b", "Bash", id="msg_both", command="rm -r build")
    other = session.call_tool("c", id="msg_both")
    answer(session, "b", REFUSAL + "Leave the build folder alone.")
    session.tip = other["uuid"]
    session.result("c")
    work(session, "d")
    session.queue("enqueue", "Use tabs in the templates.")
    session.queue("remove")
    work(session, "e")
    session.queue("enqueue", "This one is taken back again.")
    session.queue("popAll")
    prompt = session.say("Prices stay in whole cents.")
    session.compact("Invoices are being tidied.", keep=[prompt, session.reply()])
    session.attach("hook_additional_context", content=["Words that a hook added."])
    session.call_tool("f", "AskUserQuestion")
    answer(session, "f", 'User has answered your questions: "Which database?"="SQLite". You can now continue with it.')
    work(session, "g")
    session.attach("queued_command", prompt="Keep the old column names.")
    agent = session.subagent("scout")
    agent.turn("Search the repository for invoices.")
    session.lines += agent.lines
    work(session, "h")
    return session


def test_everything_said_since_the_start_comes_back_in_order(added, command):
    text = added(eventful())
    assert entries(text) == [
        f"Tidy the invoice module. {RULE}",
        "[in reply to “Shall I rewrite the parser, or patch it?”] No, the second one.",
        "[refusing the tool call “Bash rm -r build”] Leave the build folder alone.",
        "Use tabs in the templates.",
        "Prices stay in whole cents.",
        "[in reply to “Which database?”] SQLite",
        "Keep the old column names.",
    ]
    assert str(command.folder / "session.jsonl") in text


def test_the_hook_and_the_dashboard_find_the_same_statements():
    session = eventful()
    skimmed = extract(enumerate(main_thread(log(session.lines).splitlines())))
    session.compact("The invoices are nearly tidy.")
    session.turn("Go on.")
    analysed = [
        verdict.statement for verdict in judgement_of(list(conversation(session.lines).compactions)[-1]).verdicts
    ]
    assert len(skimmed) == 8
    assert [each._replace(position=0) for each in skimmed] == [each._replace(position=0) for each in analysed]


def test_lines_without_words_are_not_replayed():
    session = eventful()
    before = len(main_thread(log(session.lines).splitlines()))
    for number in range(20):
        work(session, f"more{number}-")
    assert len(main_thread(log(session.lines).splitlines())) == before


def test_it_does_not_pile_up_even_if_it_was_pasted(added):
    session = eventful()
    first = added(session)
    session.compact()
    session.attach("hook_additional_context", content=[first])
    session.turn(first)
    assert added(session) == first


def test_a_resumed_session_includes_what_was_said_under_its_earlier_id(added):
    session = Session()
    session.turn(RULE)
    session.fields["sessionId"] = "resumed"
    session.turn("Now sort the customers.")
    assert entries(added(session)) == [RULE, "Now sort the customers."]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.replace(b"\n", b'\n\xff\x00\n[1]\n{"type": 3}\n{"type": "user"}\n', 1),
        lambda data: data.replace(b'"Output"', b'"\\ud83d"'),
        lambda data: data + b'{"type": "user", "mess',
    ],
)
def test_damaged_lines_cost_no_other_line(added, damage):
    data = log(eventful().lines)
    assert added(damage(data)) == added(data)


@pytest.mark.parametrize("data", [b"", b"\n", b'{"type": "user", "mess', b"\x1f\x8b\x08\x00"])
def test_a_transcript_without_words_adds_nothing(added, data):
    assert added(data) == ""


@pytest.mark.parametrize(
    "fields",
    [
        {"agent_id": "scout"},
        {"source": "resume"},
        {"hook_event_name": "PreCompact"},
        {"hook_event_name": "Unheard"},
        {"transcript_path": "missing.jsonl"},
        {"transcript_path": "."},
        {"transcript_path": None},
    ],
)
def test_other_events_add_nothing(added, fields):
    assert added(eventful(), **fields) == ""


@pytest.mark.parametrize("stdin", ["", "{", "[]", "null"])
def test_unreadable_events_add_nothing(command, stdin):
    done = command("hook", stdin=stdin)
    assert (done.stdout, done.stderr) == ("", "")


@pytest.mark.slow
def test_it_loads_nothing_heavy_and_makes_no_data_folder(tmp_path):
    (path := tmp_path / "session.jsonl").write_bytes(log(eventful().lines))
    cli = Command(tmp_path)
    cli.program = [
        "-c",
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import compactview.__main__",
    ]
    output, modules = cli("hook", stdin=event(path)).stdout.splitlines()
    assert RULE in output
    assert not {*modules.split()} & {"django", "pydantic", "genai_prices", "numpy", "anthropic", "compactview.pricing"}
    assert not cli.home.exists()
