"""Prints the table of docs/performance.md for a folder of transcripts and an exchange log."""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import commands
import pages
from agent import CALLS_PER_COMPACTION, Agent
from commands import Cost

MB = 1_000_000
_TEXT_FIELDS = ("text", "thinking", "content", "system")


class Import(NamedTuple):
    cost: Cost
    home: Path


@dataclass
class Table:
    """Each public method measures one row, and returns its cells."""

    transcripts: Path
    log: Path
    peer: Path | None
    rounds: int
    scratch: Path

    def cold_import(self) -> tuple[str, str]:
        work = f"Cold import of {commands.size(self.transcripts) / MB:.0f} MB of transcripts"
        cost, store = self._transcripts.cost, commands.size(self._transcripts.home)
        ours = f"{cost}, {store / MB:.0f} MB"
        if self.peer is None:
            return work, f"{ours}; agentsview was not found"
        if not commands.can_go_offline():
            return work, f"{ours}; agentsview was not run, since no network namespace could be made"
        homes = [self._new_home() for _ in range(self.rounds)]
        theirs = min(commands.agentsview(self.peer, home, self.transcripts) for home in homes)
        peer = f"{theirs}, {commands.size(homes[0]) / MB:.0f} MB"
        ratios = f"{cost.wall / theirs.wall:.2f}× agentsview's time, {store / commands.size(homes[0]):.2f}× its store"
        return work, f"{ratios}: {ours} against {peer}"

    def unchanged_import(self) -> tuple[str, str]:
        cold, home = self._transcripts
        again = min(commands.compactview(home, "import", self.transcripts) for _ in range(self.rounds))
        return "The same, unchanged, again", f"{again.wall / cold.wall:.2f}×: {again}"

    def log_import(self) -> tuple[str, str]:
        floor = min(_parse(self.log) for _ in range(self.rounds))
        cost, store, text = self._log.cost, commands.size(self._log.home), _unique_text(self.log)
        return (
            f"An exchange log of {self.log.stat().st_size / MB:.0f} MB",
            f"{cost.wall / floor.wall:.1f}× `json.loads` over its lines: {cost} against {floor}; "
            f"a store of {store / MB:.0f} MB for {text / MB:.0f} MB of unique text",
        )

    def scaling(self) -> tuple[str, str]:
        tenth = self.scratch / "tenth.jsonl"
        with self.log.open("rb") as lines, tenth.open("wb") as copy:
            calls = sum(1 for _ in lines)
            lines.seek(0)
            copy.writelines(islice(lines, max(1, calls // 10)))
        few, many = self._import(tenth).cost, self._log.cost
        return (
            f"Ten times the calls: {calls:,}",
            f"{many.wall / few.wall:.1f}×: {many} against {few}; {many.memory / MB:.0f} MB",
        )

    def conversation_pages(self) -> tuple[str, str]:
        home = self._transcripts.home
        command = [*commands.COMPACTVIEW, "report", "--json"]
        report = json.loads(subprocess.check_output(command, env=commands.environment(home)))
        longest = max(report["conversations"], key=lambda conversation: conversation["calls"])
        with commands.serving(home) as address:
            visits = pages.server_times(address, longest["id"])
            times = {kind: each.median_later for kind, each in visits.items()}
            coldest = max(visits, key=lambda kind: visits[kind].first)
            slowest = max(times, key=times.__getitem__)
            result = f"median {statistics.median(times.values()) * 1000:.0f} ms of {len(times)} kinds, "
            result += f"slowest {times[slowest] * 1000:.0f} ms (`{slowest}`); "
            result += f"slowest first visit {visits[coldest].first * 1000:.0f} ms (`{coldest}`); "
            if chromium := shutil.which("chromium") or shutil.which("chromium-browser"):
                text, chart, _ = map(
                    statistics.median, zip(*pages.on_screen(address, longest["id"], chromium), strict=True)
                )
                result += f"text after {text:.2f} s, chart after {chart:.2f} s"
            else:
                result += "chromium was not found"
        work = f"Any page of the longest conversation: {longest['calls']:,} calls"
        return work, result

    def check(self) -> tuple[str, str]:
        agent, log = Agent("small"), self.scratch / "small.jsonl"
        log.write_bytes(b"".join(agent.call() for _ in range(CALLS_PER_COMPACTION)))
        cost = min(commands.compactview(self._new_home(), "check", log) for _ in range(self.rounds))
        return f"`check` on a log of {agent.calls} calls", str(cost)

    def first_page(self) -> tuple[str, str]:
        home, times = self._transcripts.home, []
        for _ in range(self.rounds):
            start = time.perf_counter()
            with commands.serving(home) as address:
                pages.fetch(address)
                times.append(time.perf_counter() - start)
        return "`serve` on the transcripts' store, to the first page", f"{min(times):.2f} s"

    @cached_property
    def _transcripts(self) -> Import:
        return self._import(self.transcripts)

    @cached_property
    def _log(self) -> Import:
        return self._import(self.log)

    def _import(self, path: Path) -> Import:
        homes = (self._new_home() for _ in range(self.rounds))
        return min(Import(commands.compactview(home, "import", path), home) for home in homes)

    def _new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch), "home")


ROWS = (
    Table.cold_import,
    Table.unchanged_import,
    Table.log_import,
    Table.scaling,
    Table.conversation_pages,
    Table.check,
    Table.first_page,
)


def _values(log: Path) -> Iterator[object]:
    with log.open("rb") as lines:
        yield from (json.loads(line) for line in lines if not line.isspace())


def _parse(log: Path) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        for _ in _values(log):
            pass
    except ValueError as error:
        raise SystemExit(f"{log} cannot be read as JSON Lines: {error}") from None
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def _unique_text(log: Path) -> int:
    """The characters of prompts, replies, tool results and summaries, each distinct text counted once."""
    return sum({hash(text): len(text) for value in _values(log) for text in _texts(value)}.values())


def _texts(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
    elif isinstance(value, str) and name in _TEXT_FIELDS:
        yield value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="a folder laid out like Claude Code's projects folder")
    parser.add_argument("log", type=Path, help="an uncompressed exchange log, one call a line")
    numbers = range(1, len(ROWS) + 1)
    parser.add_argument("--rows", type=int, nargs="+", choices=numbers, default=numbers, help="only these")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="each time is the best of these")
    parser.add_argument("--agentsview", default="agentsview", metavar="PROGRAM", help="the peer, if not on PATH")
    given = parser.parse_args()
    if not given.transcripts.is_dir() or not given.log.is_file():
        parser.error("give a folder of transcripts, and then an exchange log")
    peer = shutil.which(given.agentsview)
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        table = Table(given.transcripts, given.log, Path(peer) if peer else None, given.rounds, Path(scratch))
        for number in given.rows:
            print(f"| {' | '.join(ROWS[number - 1](table))} |", flush=True)


if __name__ == "__main__":
    main()
