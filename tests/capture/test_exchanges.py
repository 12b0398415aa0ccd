import gzip
import zlib

import pytest

from compactview.capture.exchanges import build_record


def record(**given):
    return build_record(**{"request": b'{"messages": []}', "beta_header": None, "started_at": 1, "ended_at": 2} | given)


def test_times_flags_and_the_request_id_are_spelled_as_the_log_has_them():
    assert record(beta_header="a, b,", status=200, response_headers={"Request-Id": "r", "Set-Cookie": "c"}) == {
        "started_at": "1970-01-01T00:00:01+00:00",
        "duration_ms": 1000,
        "request_id": "r",
        "betas": ["a", "b"],
        "status": 200,
        "request": {"messages": []},
    }


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_the_response_is_decoded(encoding, compress):
    built = record(response=compress(b'{"id": "m"}'), response_headers={"Content-Encoding": encoding})
    assert built["response"] == {"id": "m"}


@pytest.mark.parametrize(("body", "encoding"), [(b'{"id": "m', ""), (b"not gzip", "gzip"), (b"\x01\x02", "unknown")])
def test_an_unreadable_response_is_left_out_and_the_request_kept(body, encoding):
    built = record(status=200, response=body, response_headers={"content-encoding": encoding})
    assert (built["request"], built.get("response")) == ({"messages": []}, None)


def test_an_error_page_is_kept_as_text():
    assert record(status=502, response=b"Bad gateway")["response"] == "Bad gateway"


def test_a_request_that_is_not_json_is_left_out():
    assert "request" not in record(request=b'{"mcp_servers": [{"authorization_token": "s3cret"')
