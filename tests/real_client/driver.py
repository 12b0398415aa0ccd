"""Drives the real Claude Code against the fake API, in a scratch home and with nothing from this environment.

    client = RealClient(tmp_path, fake_api)
    client.say("Why is the build slow?")
    client.compact("The user asked about the build.")
    assert client.stated_cost > 0

The program comes with the package `claude-agent-sdk`. Set `url` to put a proxy in front of the fake API.
"""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.fake_api import MODEL


def installed_program():
    """Skips the test if there is none. A `claude` on the PATH is somebody's own, and is never used."""
    package = find_spec("claude_agent_sdk")
    program = Path(package.origin).parent / "_bundled" / "claude" if package else None
    if program is None or not program.is_file():
        pytest.skip("Claude Code is not installed: pip install '.[real-client]'")
    return program


class RealClient:
    """One session. Each prompt starts the program, which continues where it had stopped."""

    def __init__(self, folder, api):
        self.program, self.api, self.url = installed_program(), api, api.url
        self.home, self.work = folder / "home", folder / "bakery"
        self.projects = self.home / ".claude" / "projects"
        for each in (self.projects, self.work):
            each.mkdir(parents=True)

    @property
    def environment(self):
        return {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Anything that is not for loopback ends at the fake API too.
            "HTTP_PROXY": self.api.url,
            "HTTPS_PROXY": self.api.url,
            "NO_PROXY": "127.0.0.1",
        }

    def say(self, prompt, *options):
        """Returns what the program prints. Script the answers on `api` first, or take the fake's own."""
        continuing = ["--continue"] if any(self.projects.glob("*/*.jsonl")) else []
        done = subprocess.run(
            [self.program, *continuing, "--model", MODEL, *options, "--print", prompt],
            cwd=self.work,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def compact(self, summary):
        self.api.script(f"<analysis>I went through it.</analysis>\n<summary>\n{summary}\n</summary>")
        return self.say("/compact")

    @property
    def transcript(self):
        (path,) = self.projects.glob("*/*.jsonl")
        return path

    @property
    def stated_cost(self):
        """The session's cost in dollars, as the client itself has added it up."""
        lines = map(json.loads, self.transcript.read_bytes().splitlines())
        return [line for line in lines if line["type"] == "cost-state"][-1]["totalCostUSD"]
