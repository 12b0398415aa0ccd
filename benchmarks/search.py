"""Measures the Search page, traces included, against one pass over the archive's messages."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import django

ROUNDS = 9
PHRASES = {
    "Common word": "the",
    "Word": "commit",
    "Phrase": "all tests pass",
    "Absent word": "xylophone",
    "Part of a word": "onfigur",
    "Part of a path": "src/",
    "Punctuation": "()",
    "One letter": "e",
    "Chinese": "生产数据",
}


def timed(work: Callable[[], object], rounds: int = ROUNDS) -> tuple[float, float]:
    """Median milliseconds, by the clock and of CPU."""
    clock, cpu = [], []
    for _ in range(rounds):
        started, spent = time.perf_counter(), time.process_time()
        work()
        clock.append(time.perf_counter() - started)
        cpu.append(time.process_time() - spent)
    return statistics.median(clock) * 1000, statistics.median(cpu) * 1000


def measure(phrases: dict[str, str]) -> None:
    from django.db.models import Sum
    from django.db.models.functions import Length
    from django.test import Client

    from compactview.reports.search.hits import Query, search
    from compactview.reports.selection import Selection
    from compactview.store.archive.packing import unpack
    from compactview.store.models import Blob, Passage

    def page(phrase: str) -> None:
        if (status := browser.get("/search/", {"q": phrase}).status_code) != 200:
            raise SystemExit(f"The page answered with status {status}")

    browser = Client(headers={"Host": "localhost"})
    stored = Blob.objects.values_list("data", flat=True)
    _, archive = timed(lambda: sum(b"xylophone" in unpack(data).lower() for data in stored.iterator()), 3)
    print(f"Index: {Passage.objects.aggregate(size=Sum(Length('lines')))['size'] / 1e6:.1f} MB")
    print(f"One pass over the archive's messages, without parsing them: {archive:.0f} ms of CPU")
    print(f"{'Search page':<34}{'Hits':>8}{'Clock':>10}{'CPU':>10}{'To a pass':>11}")
    for name, phrase in phrases.items():
        clock, cpu = timed(partial(page, phrase))
        hits = len(search(Selection(), Query(phrase)))
        print(f"{f'{name}: {phrase}':<34}{hits:>8,}{clock:>7.0f} ms{cpu:>7.0f} ms{cpu / archive:>11.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="logs or transcripts to import and search")
    parser.add_argument("phrases", nargs="*", help="instead of the usual ones")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            COMPACTVIEW_HOME=home, COMPACTVIEW_DATABASE_URL="", DJANGO_SETTINGS_MODULE="compactview.settings"
        )
        subprocess.run([sys.executable, "-m", "compactview", "import", arguments.path], check=True)
        print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        print(f"Store: {sum(file.stat().st_size for file in Path(home).iterdir()) / 1e6:.1f} MB")
        django.setup()
        measure({str(number): phrase for number, phrase in enumerate(arguments.phrases, 1)} or PHRASES)


if __name__ == "__main__":
    main()
