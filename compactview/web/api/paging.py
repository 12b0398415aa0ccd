"""Pagination, which is the same for every list in the API."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from django.core import paginator
from ninja import Field, Schema
from ninja.errors import HttpError

from compactview.web.filters import PAGE_SIZE

MAX_PAGE_SIZE = 200

Item = TypeVar("Item")


class Paging(Schema):
    page: int = Field(1, ge=1)
    page_size: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)


class Page(Schema, Generic[Item]):
    items: list[Item]
    count: int = Field(description="On all pages.")
    next_page: int | None


def paged(listed: Any, params: Paging, shape: Callable[[Sequence[Any]], Iterable[Item]]) -> dict[str, Any]:
    """Return the requested page of a list. `shape` converts all its rows at once, so that it can share queries."""
    shown = numbered_page(listed, params.page, params.page_size)
    return {"items": list(shape(list(shown))), "count": shown.paginator.count, "next_page": next_page(shown)}


def numbered_page(listed: Any, number: int, size: int) -> "paginator.Page[Any]":
    pages = paginator.Paginator(listed, size)
    if number not in pages.page_range:
        raise HttpError(404, f"There is no page {number}. The last is {pages.num_pages}.")
    return pages.page(number)


def next_page(shown: "paginator.Page[Any]") -> int | None:
    return shown.next_page_number() if shown.has_next() else None
