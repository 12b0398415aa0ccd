"""The filters that all lists in the API accept.

They are declared here so that they appear in the OpenAPI schema. Their values are read by the form that the pages use,
`SelectionForm`, so that a filter means the same in both.
"""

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
    conversation: str = Field("", description="Its id, or that of any of its calls or sessions.")
    since: date | None = None
    until: date | None = Field(None, description="Included.")
    zone: str = Field("", description="Of those days, such as `Europe/Berlin`. UTC by default.")


def selection_of(request: HttpRequest) -> Selection:
    return filters(request, SelectionForm).selection
