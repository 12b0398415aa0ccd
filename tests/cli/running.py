"""The command, inside the test's process or as a real one, and small logs to give it."""

import json
import os
import subprocess
import sys
from unittest import mock

from click.testing import CliRunner
from django.db import connection

from compactview.cli.main import main


class BaseCommand:
    """Calling one runs the command, checks its exit status, and returns its `stdout` and `stderr`."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, stdin="", status=0):
        done = subprocess.CompletedProcess(arguments, *self.run(arguments, stdin))
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name


class InProcessCommand(BaseCommand):
    def run(self, arguments, stdin):
        with (
            # The test's transaction has to outlive the command, and a second process could not see into it.
            mock.patch.object(connection, "close"),
            mock.patch("compactview.cli.importing.analysis_process.START_AFTER_CPU_SECONDS", float("inf")),
            # Django is set up already. Doing it again would drop pytest's log handlers.
            mock.patch("compactview.cli.store.start_django"),
        ):
            result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)
        return result.exit_code, result.stdout, result.stderr


class Command(BaseCommand):
    """A real process, for what depends on one: signals, terminals, settings, and a store of its own."""

    def __init__(self, folder):
        super().__init__(folder)
        self.home = folder / ".home"
        self.program = ["-m", "compactview"]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("COMPACTVIEW_")}

    def start(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, *self.program, *arguments],
            cwd=self.folder,
            env=self.environment | {"COMPACTVIEW_HOME": str(self.home), "COMPACTVIEW_MODEL": "off"},
            encoding="utf-8",
            **pipes | options,
        )

    def run(self, arguments, stdin):
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        return process.returncode, stdout, stderr


def call(name="plain", *, model="claude-sonnet-4-5", request=None, response=None):
    """A line of an exchange log that costs $0.0045."""
    messages = [{"role": "user", "content": f"A question about {name}"}]
    reply = {
        "id": f"msg_{name}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": f"An answer about {name}"}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }
    record = {"request": {"model": model, "messages": messages} | (request or {}), "response": reply | (response or {})}
    return json.dumps(record) + "\n"


def failed_compaction(stop_reason="max_tokens"):
    """A line that earns the warning `no-summary`."""
    return call(
        "failed", request={"compaction": {"type": "summarize"}}, response={"content": [], "stop_reason": stop_reason}
    )


def prompt(name, **fields):
    """A line of a transcript in the project `shop`."""
    message = {"role": "user", "content": f"A question about {name}"}
    line = {"type": "user", "uuid": name, "sessionId": "s", "cwd": "/home/shop", "message": message}
    return json.dumps(line | fields) + "\n"
