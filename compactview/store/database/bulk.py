"""Reads and writes many rows at once, without building a model object for each.

Use it only for tables that grow with every call or message. For those, `bulk_create` spends more time on its objects
than the database spends on the rows (see benchmarks/inserts.py). Other tables are written through the ORM.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from django.db import connections, models
from django.db.models.expressions import RawSQL

T = TypeVar("T")
Row = dict[str, Any]

# Well below the number of parameters that either database accepts in one query.
_CHUNK = 900
_PLAIN = (
    models.IntegerField,
    models.CharField,
    models.TextField,
    models.BinaryField,
    models.BooleanField,
    models.ForeignKey,
)


def chunks(items: Iterable[T], size: int = _CHUNK) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert(model: type[models.Model], rows: Sequence[Row], *, key: Sequence[str] = (), replace: bool = False) -> None:
    """Inserts dicts of column values. A row whose `key` columns match a stored row is skipped, or `replace`s it."""
    if not rows:
        return
    connection = connections["default"]
    quote, columns = connection.ops.quote_name, list(rows[0])
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    sql += f" VALUES ({', '.join(['%s'] * len(columns))})"
    if key:
        updates = ", ".join(f"{quote(column)} = excluded.{quote(column)}" for column in columns if column not in key)
        sql += f" ON CONFLICT ({', '.join(map(quote, key))}) DO {f'UPDATE SET {updates}' if replace else 'NOTHING'}"
    fields = {field.column: field for field in model._meta.concrete_fields}
    adapters: list[tuple[int, Callable[[Any], Any]]] = [
        (index, partial(fields[column].get_db_prep_save, connection=connection))
        for index, column in enumerate(columns)
        if not isinstance(fields[column], _PLAIN)
    ]
    values = [list(row.values()) for row in rows]
    for index, adapt in adapters:
        for row in values:
            row[index] = adapt(row[index])
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)


def synchronise(stored: models.QuerySet[Any], rows: Sequence[Row], key: Sequence[str] = ("id",)) -> list[Any]:
    """Writes only the rows that differ from those stored, and returns the primary keys of those no longer wanted."""
    columns = list(rows[0]) if rows else list(key)
    places = [columns.index(name) + 1 for name in key]
    existing = {tuple(row[place] for place in places): row for row in stored.values_list("pk", *columns)}
    changed = rows
    if existing:
        changed = [row for row in rows if existing.pop(tuple(row[name] for name in key), ())[1:] != tuple(row.values())]
    insert(stored.model, changed, key=key, replace=True)
    return [row[0] for row in existing.values()]


def delete(model: type[models.Model], keys: Iterable[Any]) -> None:
    for chunk in chunks(keys):
        model._default_manager.filter(pk__in=chunk).delete()


def among(stored: models.QuerySet[Any], column: str, values: Iterable[Any], *wanted: str) -> Iterator[Any]:
    """Yields the `wanted` columns of the rows whose `column` is in `values`: any number of bytes or integers."""
    for chunk in chunks(values):
        # Given a list, Django would take longer to prepare each key than the database to find it.
        keys = RawSQL(", ".join(["%s"] * len(chunk)), chunk)
        yield from stored.filter(**{f"{column}__in": keys}).values_list(*wanted)


def present(stored: models.QuerySet[Any], column: str, values: Iterable[T]) -> set[T]:
    """Returns those of the values that some row has in this column."""
    return {value for (value,) in among(stored, column, values, column)}
