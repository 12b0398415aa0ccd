"""Finds rows by parts of their `words` column, with the database's own index of trigrams.

On SQLite that is an FTS5 table, named after the model's table and kept current by triggers. On PostgreSQL it is a
pg_trgm index, which `LIKE` uses by itself.
"""

from collections.abc import Iterable

from django.db import connection
from django.db.models import Model, Q
from django.db.models.expressions import RawSQL

from compactview.store import models

_INDEXED = (models.Passage, models.SearchableStatement)
_TRIGRAM = 3


def words_column(words: Iterable[str]) -> str:
    """Every word stands between spaces, so that a search can ask for the start or the end of one."""
    return f" {' '.join(sorted(words))} "


def may_contain(model: type[Model], parts: Iterable[str], key: str = "pk") -> Q:
    """Returns a condition that holds for each row whose words contain all of the parts, and for a few other rows.

    The parts hold only letters, digits and spaces. If all are too short for the index, the condition is empty.
    `key` names the primary key, or an alias of it.
    """
    parts = [part for part in parts if len(part) >= _TRIGRAM]
    if connection.vendor != "sqlite" or not parts:
        return Q(*(Q(words__contains=part) for part in parts))
    # The index stores no offsets, so a longer part is asked for as all of its trigrams.
    trigrams = {part[start : start + _TRIGRAM] for part in parts for start in range(len(part) - _TRIGRAM + 1)}
    table = _fts_table(model)
    query = " ".join(f'"{trigram}"' for trigram in sorted(trigrams))
    return Q((f"{key}__in", RawSQL(f"SELECT rowid FROM {table} WHERE {table} MATCH %s", [query])))


def drop_deleted_words() -> None:
    """Removes what the indexes still know of text that was deleted or changed."""
    models.WordPairs.objects.filter(passage__in=models.Passage.objects.filter(words=None)).delete()
    # FTS5 only marks the entries of a deleted row, and keeps them until it merges its segments.
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for table in map(_fts_table, _INDEXED):
                cursor.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def _fts_table(model: type[Model]) -> str:
    return f"{model._meta.db_table}_fts"
