"""Runs compactview and its peer as a user would, and measures the processes from outside."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

COMPACTVIEW = (sys.executable, "-m", "compactview")
# A new network namespace has only a loopback device.
OFFLINE = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
_SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    wall: float
    # These two are of all its processes together.
    cpu: float
    memory: int = 0

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s CPU)"


def compactview(home: Path, *arguments: str | Path) -> Cost:
    return _run([*COMPACTVIEW, *arguments], environment(home))


def environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("COMPACTVIEW_")}
    return inherited | {"COMPACTVIEW_HOME": str(home), "COMPACTVIEW_MODEL": "off"}


def can_go_offline() -> bool:
    try:
        return subprocess.run([*OFFLINE, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def agentsview(program: Path, home: Path, transcripts: Path) -> Cost:
    home.mkdir()
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        "AGENTSVIEW_NO_DAEMON": "1",
        "CLAUDE_PROJECTS_DIR": str(transcripts.resolve()),
    }
    return _run([*OFFLINE, program, "sync"], settings)


@contextmanager
def serving(home: Path) -> Iterator[str]:
    """Yields the server's address."""
    command = [*COMPACTVIEW, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment(home), stderr=subprocess.PIPE, text=True) as server:
        try:
            printed = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr or ())
            yield (next(filter(None, printed), None) or sys.exit("The server ended without an address."))[0]
        finally:
            server.terminate()


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _run(command: Sequence[str | Path], variables: Mapping[str, str]) -> Cost:
    sizes, ended = [0], threading.Event()

    def sample(watched: psutil.Process) -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                sizes.append(sum(each.memory_info().rss for each in (watched, *watched.children(recursive=True))))

    with tempfile.TemporaryFile("w+") as output:
        spent, start = _cpu_of_children(), time.perf_counter()
        process = subprocess.Popen(command, env=variables, stdout=output, stderr=output)
        threading.Thread(target=sample, args=(psutil.Process(process.pid),), daemon=True).start()
        failed = process.wait()
        ended.set()
        cost = Cost(time.perf_counter() - start, _cpu_of_children() - spent, max(sizes))
        if failed:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()[-2000:]}")
    return cost


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
