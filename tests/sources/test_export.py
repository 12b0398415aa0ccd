import json

import pytest

from compactview.sources.exports import export
from tests.sources.logs import EVENTS, LINE, RECORD, REQUEST, RESPONSE, exported, read, sse, wrapped

MARKED = {"role": "user", "content": [{"type": "text", "text": "a\0\ud800", "cache_control": {"type": "ephemeral"}}]}


@pytest.mark.parametrize(
    "record",
    [
        RECORD | {"future": [1.5, None], "betas": None},
        RECORD | {"response": sse(EVENTS)},
        {"request": REQUEST | {"messages": [MARKED, MARKED], "tools": []}},
        {"request": {"messages": []}, "response": None},
        {"response": RESPONSE},
        {"status": 529, "response": {"type": "error", "error": {"message": "Overloaded"}}},
        wrapped(response=sse(EVENTS)),
    ],
)
def test_export_gives_back_equal_json(record):
    assert exported(record) == [record]


def test_values_that_python_takes_for_equal_stay_apart():
    records = [{"request": {"messages": [{"role": "user", "content": [{"n": n}]}]}} for n in (1, True, 1.0)]
    assert json.dumps(exported(records)) == json.dumps(records)


def test_importing_an_export_restores_place_project_and_user():
    records, _ = read(f"{LINE}{LINE}\n{LINE}", project="shop", user="ops")
    again, _ = read(b"".join(export.lines(records)))
    assert [(r.key, r.origin.line, r.project, r.user) for r in again] == [
        (records[0].key, line, "shop", "ops") for line in (1, 2, 4)
    ]
