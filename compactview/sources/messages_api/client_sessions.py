"""The session that a client names in its requests, by which API traffic finds that session's transcript."""

import re

from compactview.history.values import Json, as_dict, as_text

# Claude Code puts it in `metadata.user_id`: as JSON, or in older versions at the end of a longer name.
_SESSION = re.compile(r'(?:"session_id":\s*"|_session_)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})')


def session_in(parameters: Json) -> str:
    found = _SESSION.search(as_text(as_dict(parameters.get("metadata")).get("user_id")))
    return found[1] if found else ""
