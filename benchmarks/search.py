"""Measures the CPU time of the Search page, traces included, in a store and in one ten times as large."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from string import ascii_lowercase

import django

ROUNDS = 3
COPIES = 10
PHRASES = {
    "Common word": "the",
    "Word": "commit",
    "Rare word": "spacebar",
    "Absent word": "xylophone",
    "Phrase": "all tests pass",
    "Own words": "always use subagents",
    "Absent phrase": "never run the tests",
    "Part of a word": "onfigur",
    "Part of a path": "src/",
    "Punctuation": "()",
    "Chinese": "生产数据",
}
_COPY_WORD_PAIRS = """
    INSERT INTO store_wordpairs (passage_id, bits)
    SELECT copy.id, pairs.bits
    FROM store_wordpairs pairs
    JOIN store_passage original ON original.id = pairs.passage_id
    JOIN store_passage copy
        ON substr(copy.conversation_id, 1, 11) = substr(original.conversation_id, 2) AND copy.start = original.start
"""


def multiply() -> None:
    """Copies the rows that a search reads, under new ids. The copies share the archive, which it reads only by key."""
    from django.db import connection, transaction

    from compactview.store import models

    named = (models.Conversation, models.Call, models.Compaction)
    numbered = (models.Entry, models.Statement, models.Passage, models.SearchableStatement)
    with transaction.atomic(), connection.cursor() as cursor:
        for model in (*named, *numbered):
            fields = [field for field in model._meta.concrete_fields if model in named or not field.primary_key]
            columns = ", ".join(f'"{field.column}"' for field in fields)
            values = ", ".join(
                f'substr("{field.column}", 2) || copies.column1'
                if field.primary_key or field.related_model in named
                else f'"{field.column}"'
                for field in fields
            )
            table, copies = model._meta.db_table, ", ".join(f"('{letter}')" for letter in ascii_lowercase[1:COPIES])
            cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {values} FROM (VALUES {copies}) copies, {table}")
        cursor.execute(_COPY_WORD_PAIRS)


def index() -> None:
    """Does what a server does in the background after an import."""
    from django.db import connection

    from compactview.store.derive.search_index import index_words

    def size() -> float:
        with connection.cursor() as cursor:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            return float(cursor.fetchone()[0]) / 1e6

    before, started = size(), time.process_time()
    while index_words():
        pass
    print(f"Indexing: {time.process_time() - started:.1f} s of CPU. Store: {before:.1f} MB, then {size():.1f} MB")


def milliseconds(phrase: str) -> float:
    """The median CPU time of the page."""
    from django.test import Client

    browser, spent = Client(headers={"Host": "localhost"}), []
    for _ in range(ROUNDS):
        started = time.process_time()
        if (status := browser.get("/search/", {"q": phrase}).status_code) != 200:
            raise SystemExit(f"The page answered with status {status}")
        spent.append(time.process_time() - started)
    return statistics.median(spent) * 1000


def measure(phrases: dict[str, str]) -> None:
    index()
    once = {name: milliseconds(phrase) for name, phrase in phrases.items()}
    multiply()
    print(f"{'CPU time of the page':<40}{'Once':>10}{f'{COPIES} times':>10}{'Ratio':>8}")
    for name, phrase in phrases.items():
        larger = milliseconds(phrase)
        print(f"{f'{name}: {phrase}':<40}{once[name]:>7.0f} ms{larger:>7.0f} ms{larger / once[name]:>8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="logs or transcripts to import and search")
    parser.add_argument("phrases", nargs="*", help="instead of the usual ones")
    arguments = parser.parse_args()
    phrases = {str(number): phrase for number, phrase in enumerate(arguments.phrases, 1)} or PHRASES
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            COMPACTVIEW_HOME=home,
            COMPACTVIEW_DATABASE_URL="",
            COMPACTVIEW_MODEL="off",
            DJANGO_SETTINGS_MODULE="compactview.settings",
        )
        subprocess.run([sys.executable, "-m", "compactview", "import", arguments.path], check=True)
        django.setup()
        measure(phrases)


if __name__ == "__main__":
    main()
