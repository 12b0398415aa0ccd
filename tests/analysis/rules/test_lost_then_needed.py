import pytest

from tests.builders import findings
from tests.transcripts import Session

NOT_READ = "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>"


def use(session, name, output="connections = 240", is_error=False, **arguments):
    tool = f"toolu_{len(session.lines)}"
    session.call_tool(tool, name, **arguments)
    session.say([{"type": "tool_result", "tool_use_id": tool, "content": output, "is_error": is_error}])
    session.reply()


def messages(session):
    return [found["message"] for found in findings(session.lines) if found["code"] == "lost-then-needed"]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("Bash", {"command": "cd shop && grep -n pool limits.toml | head -5"}, 1),
        ("get_latest_order", {"shop": "7"}, 1),
        ("Bash", {"command": "npm run lint 2>&1 | head -50"}, 0),
        ("Bash", {"command": "git status"}, 0),
        ("Bash", {"command": "tail -5 server.log"}, 0),
        ("run_tests", {}, 0),
        ("mcp__ide__getDiagnostics", {}, 0),
    ],
)
def test_lookups_count_and_routine_checks_do_not(name, arguments, expected):
    session = Session().talk(1)
    use(session, name, **arguments)
    session.compact()
    use(session, name, **arguments)
    assert len(messages(session)) == expected


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("cart.py", ["After the swap, 1 edit failed because the file no longer counted as read: cart.py"]),
        ("tax.py", []),
    ],
)
def test_a_refused_edit_is_the_compactions_fault_only_if_the_file_had_been_read(read, expected):
    session = Session().talk(1)
    use(session, "Read", file_path=read)
    session.compact()
    use(session, "Edit", NOT_READ, is_error=True, file_path="cart.py")
    assert messages(session) == expected


def test_a_redirect_is_no_lost_page():
    session = Session().talk(1)
    use(session, "WebFetch", "REDIRECT DETECTED: it has moved.", url="https://old.example.com/fees")
    use(session, "WebFetch", "Fees are 2%.", url="https://example.com/fees")
    session.compact()
    session.talk(1)
    lost = [found["message"] for found in findings(session.lines) if found["code"] == "lost-url"]
    assert lost == ["A fetched page is gone: https://example.com/fees"]
