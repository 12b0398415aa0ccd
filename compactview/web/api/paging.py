"""Every list answers in one shape."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from django.core.paginator import Paginator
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


def paged(listed: Any, asked: Paging, shape: Callable[[Sequence[Any]], Iterable[Item]]) -> dict[str, Any]:
    """`shape` gets a whole page, so that it can load what the rows need in one go."""
    pages = Paginator(listed, asked.page_size)
    if asked.page > pages.num_pages:
        raise HttpError(404, f"There is no page {asked.page}. The last is {pages.num_pages}.")
    shown = pages.page(asked.page)
    following = shown.next_page_number() if shown.has_next() else None
    return {"items": list(shape(list(shown))), "count": pages.count, "next_page": following}
