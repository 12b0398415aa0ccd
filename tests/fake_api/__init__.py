"""A Messages API on loopback, written from the API's documentation and never compared with the live one.

    with FakeApi() as api:
        api.script(Reply(tool="read_file"), Reply(status=529), Reply("Done.", pause=0.1))
        api.client().messages.create(...)

Each valid Messages call takes the next scripted reply. Without one it gets a text that no other call has.
"""

from tests.fake_api.model import MODEL, Reply
from tests.fake_api.server import FakeApi
from tests.fake_api.validation import ERROR_CODES, ON_DEMAND, THRESHOLD

__all__ = ["ERROR_CODES", "MODEL", "ON_DEMAND", "THRESHOLD", "FakeApi", "Reply"]
