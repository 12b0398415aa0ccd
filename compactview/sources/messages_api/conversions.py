"""What another source knows about a call beyond the keys of the exchange log. It is kept in the record."""

from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.values import Json, as_dict, as_text

_KEY = "compactview_conversion"


class Conversion(NamedTuple):
    source: str
    # The source's own name for a call that has no response id.
    id: str = ""
    # The client's session, where the request that names it was not logged.
    session: str = ""
    writes_summary: bool = False
    is_abridged: bool = False

    @classmethod
    def of(cls, record: Json) -> "Conversion":
        stored = as_dict(record.get(_KEY))
        source, id, session = (as_text(stored.get(name)) for name in ("source", "id", "session"))
        return cls(source, id, session, stored.get("writes_summary") is True, stored.get("is_abridged") is True)

    def added_to(self, record: Json) -> Json:
        return record | {_KEY: {name: value for name, value in self._asdict().items() if value}}

    def amend(self, call: Call) -> Call:
        call.name = call.response_id or self.id or call.name
        call.writes_summary, call.is_abridged = self.writes_summary, self.is_abridged
        return call
