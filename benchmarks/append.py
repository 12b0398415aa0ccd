"""Measures appending one call, analysis included, to a conversation against one that is a tenth as long."""

import argparse
import io
import os
import platform
import statistics
import tempfile
import time

import django
from agent import CALLS_PER_COMPACTION, Agent, TranscriptAgent
from django.core.management import call_command

SOURCES = {"Exchange log": Agent, "Transcript": TranscriptAgent}


def measure(
    source: type[Agent], lengths: tuple[int, ...], rounds: int
) -> tuple[dict[int, list[float]], dict[int, list[float]]]:
    """CPU seconds for each length: of the first append after a start, and of the appends after that."""
    from compactview.store.derive.pending import Analyst
    from compactview.store.ingest.importing import Importer

    def append(lines: bytes, analyst: Analyst) -> float:
        start = time.process_time()
        receipt, problems = Importer().receive(io.BytesIO(lines), "benchmark")
        while analyst.work():
            pass
        if problems or not receipt.added:
            raise SystemExit(f"The calls were not stored: {problems}")
        return time.process_time() - start

    cold: dict[int, list[float]] = {length: [] for length in lengths}
    warm: dict[int, list[float]] = {length: [] for length in lengths}
    for round_ in range(rounds):
        agents = {length: source(f"{source.__name__}-{round_}-{length:09}") for length in lengths}
        for length, agent in agents.items():
            append(b"".join(agent.call() for _ in range(length)), Analyst())
        analyst = Analyst(keep_live=True)
        # A whole cycle each, so that both send the same sizes; in turn, so that both meet the same noise.
        for step in range(CALLS_PER_COMPACTION + 1):
            for length, agent in agents.items():
                (warm if step else cold)[length].append(append(agent.call(), analyst))
    return cold, warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000, help="the length of the long conversation")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    short, long = arguments.calls // 10, arguments.calls
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            COMPACTVIEW_HOME=home, COMPACTVIEW_DATABASE_URL="", DJANGO_SETTINGS_MODULE="compactview.settings"
        )
        django.setup()
        call_command("migrate", verbosity=0)
        results = {name: measure(source, (short, long), arguments.rounds) for name, source in SOURCES.items()}
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for source, (cold, warm) in results.items():
        print(f"{f'{source}, CPU time':<26}{f'{short:,} calls':>12}{f'{long:,} calls':>14}{'Ratio':>8}")
        for name, times, average in (
            ("Append, mean", warm, statistics.mean),
            ("Append, median", warm, statistics.median),
            ("First append after start", cold, statistics.median),
        ):
            few, many = average(times[short]) * 1000, average(times[long]) * 1000
            print(f"{name:<26}{few:>9.1f} ms{many:>11.1f} ms{many / few:>8.1f}")


if __name__ == "__main__":
    main()
