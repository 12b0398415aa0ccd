"""The filters of the lists. The pages' form reads the shared ones; they stand here for the OpenAPI schema."""

from datetime import date

from django.http import HttpRequest
from ninja import Field

from compactview.reports.selection import Selection
from compactview.web.api.paging import Paging
from compactview.web.filters import SelectionForm, filters


class Filters(Paging):
    project: str = ""
    user: str = ""
    model: str = ""
    tag: str = Field("", description="As `name=value`.")
    conversation: str = Field("", description="Its id, or that of any of its calls.")
    since: date | None = None
    until: date | None = Field(None, description="Included.")
    zone: str = Field("", description="Of those days, such as `Europe/Berlin`. UTC by default.")


def selection_of(request: HttpRequest) -> Selection:
    return filters(request, SelectionForm).selection
