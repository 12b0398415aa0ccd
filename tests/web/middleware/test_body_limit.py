import pytest
from asgiref.sync import async_to_sync
from django.core.asgi import get_asgi_application

from compactview.web.api.ingest import bodies
from compactview.web.middleware.body_limit import limit_api_bodies


@pytest.mark.parametrize(("headers", "pieces"), [([(b"content-length", b"101")], 0), ([], 3)])
def test_an_oversized_body_is_refused_before_its_end(monkeypatch, headers, pieces):
    monkeypatch.setattr(bodies, "MAX_BODY", 100)
    read, sent = [], []

    async def receive():
        read.append(b"x" * 40)
        return {"type": "http.request", "body": read[-1], "more_body": True}

    async def send(event):
        sent.append(event)

    scope = {"type": "http", "method": "POST", "path": "/api/v1/exchanges", "headers": headers}
    async_to_sync(limit_api_bodies(get_asgi_application()))(scope, receive, send)
    assert [event.get("status") for event in sent] == [413, None]
    assert len(read) == pieces
