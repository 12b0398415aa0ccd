"""For a longer hunt, give pytest `--hypothesis-profile long`."""

import json
from collections import defaultdict

import pytest
from hypothesis import given

from compactview.analysis.compactions.files import file_fates
from compactview.analysis.pipeline import Analysis
from compactview.analysis.report import report
from compactview.sources.calls import read_calls
from compactview.sources.exports import export
from tests.sources.damage import sound, with_damaged_bytes, with_damaged_fields
from tests.sources.logs import read


def analysed(records):
    projects = defaultdict(list)
    for sequence, record in enumerate(records):
        record.sequence = sequence
        projects[record.project].append(record)
    return [review for own in projects.values() for review in Analysis(read_calls(own)).reviews]


def assert_survives(data):
    records, reader = read(data)
    assert all(problem.file and problem.message for problem in reader.problems)
    reviews = analysed(records)
    for compaction in (each for review in reviews for each in review.conversation.compactions):
        file_fates(compaction)
    result = json.loads(json.dumps(report(reviews, reader.problems), allow_nan=False))
    if records:
        again, reader = read(b"".join(export.lines(records)))
        assert reader.problems == []
        assert report(analysed(again), [])["totals"] == result["totals"]


@pytest.mark.parametrize("name", sound())
def test_what_gets_damaged_is_sound(name):
    values, write = sound()[name]
    records, reader = read(write(json.loads(values)))
    assert reader.problems == []
    assert analysed(records)


@given(with_damaged_fields())
def test_damaged_fields_give_calls_or_problems(data):
    assert_survives(data)


@given(with_damaged_bytes())
def test_damaged_bytes_give_calls_or_problems(data):
    assert_survives(data)


def test_a_summary_that_is_linked_into_its_own_history_is_not_its_own_predecessor():
    values, write = sound()["export after a purge"]
    marker, purge = json.loads(values)
    writer, reader = purge["calls"][-2:]
    reader["context"] = writer["context"]
    (review,) = analysed(read(write([marker, purge]))[0])
    *_, attempt = review.conversation.compactions
    assert attempt.block.position not in attempt.replaced
    assert attempt.previous is None
