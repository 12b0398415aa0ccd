import json
import os
import signal
from contextlib import suppress

import pytest

from tests.cli.running import call, failed_compaction

pty = pytest.importorskip("pty")

CODES = "\x1b]0;title\x07\x1b[5m\x9b2J\u202e\nforged"


def on_terminal(cli, *arguments, streams=("stdout", "stderr")):
    """What the terminal received, and what went to a piped standard output."""
    cli.environment |= {"TERM": "xterm", "COLUMNS": "120"}
    ours, theirs = pty.openpty()
    screen = b""
    with cli.start(*arguments, **dict.fromkeys(streams, theirs)) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux's way to say that the other end is closed.
            while chunk := os.read(ours, 4096):
                screen += chunk
        os.close(ours)
        return screen.decode(), process.communicate()[0]


def test_codes_and_line_breaks_in_recorded_text_and_file_names_stay_inert(store):
    name = store.write(f"[bold]{CODES}.jsonl", failed_compaction(CODES) + "{oops}\n")
    for arguments in (("check", name), ("import", name), ("report",)):
        screen, _ = on_terminal(store, *arguments)
        assert "[bold]" in screen
        assert "forged.jsonl:2" in screen
        assert [code for code in ("\x1b]", "\x07", "\x1b[5m", "\x9b", "\u202e", "\nforged") if code in screen] == []


def test_progress_shows_on_a_terminal_and_stays_out_of_the_json(store):
    screen, _ = on_terminal(store, "import", store.write("a.jsonl", call()), streams=["stderr"])
    assert "a.jsonl" in screen
    assert "100%" in screen
    screen, output = on_terminal(store, "check", "--json", "a.jsonl", streams=["stderr"])
    assert "Analysing" in screen
    assert json.loads(output)["totals"]["calls"] == 1


def test_a_legacy_encoding_escapes_what_it_cannot_carry(cli):
    cli.environment["PYTHONIOENCODING"] = "latin-1"
    assert "\\u65e5.jsonl:1" in cli("check", cli.write("日.jsonl", failed_compaction())).stdout


def test_an_interrupt_is_not_mistaken_for_a_finding(cli):
    with cli.start("check", "-") as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(call() * 1000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 130
