"""Generated clients. For a longer hunt, give pytest `--hypothesis-profile long`."""

import io
import random

import pytest
from hypothesis import settings

from compactview.analysis.pipeline import Analysis
from compactview.sources.calls import read_calls
from compactview.sources.reader import Reader
from tests.analysis.clients import MISTAKES, correct, mistaken
from tests.builders import findings, log

# These follow Hypothesis's profile, so they run wherever its tests do.
pytestmark = pytest.mark.hypothesis
SEEDS = 2 * settings().max_examples


def errors(agent):
    records = agent.respelled()
    if agent.now is not None:
        agent.random.shuffle(records)
    return [finding["code"] for finding in findings(records) if finding["severity"] == "error"]


def test_a_correct_client_gets_no_error():
    agents = map(correct, range(SEEDS))
    assert {agent.name: (found, agent.played) for agent in agents if (found := errors(agent))} == {}


@pytest.mark.parametrize("code", MISTAKES)
def test_one_planted_mistake_gets_exactly_its_finding(code):
    agents = (mistaken(seed, code) for seed in range(SEEDS // 10))
    assert {agent.name: (found, agent.played) for agent in agents if (found := errors(agent)) != [code]} == {}


def described(analysis):
    return [
        (
            found.id,
            found.code,
            found.severity,
            found.message,
            found.cost,
            found.line,
            found.compaction_id,
            found.evidence,
        )
        for review in sorted(analysis.reviews, key=lambda review: review.conversation.id)
        for found in review.findings()
    ]


@pytest.mark.parametrize("code", MISTAKES)
@pytest.mark.parametrize("shuffled", [False, True])
def test_call_by_call_gives_the_findings_of_one_full_analysis(code, shuffled):
    for seed in range(max(1, SEEDS // 40)):
        records = list(Reader(io.BytesIO(log(mistaken(seed, code).wander(4).respelled())), "log.jsonl"))
        for record in records:
            record.sequence = record.origin.line
        calls, live = list(read_calls(records)), Analysis()
        if shuffled:
            random.Random(seed).shuffle(calls)
        for count, call in enumerate(calls, 1):
            live.update([call])
            assert described(live) == described(Analysis(calls[:count])), (seed, count)
