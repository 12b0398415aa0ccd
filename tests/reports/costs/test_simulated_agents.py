"""The reported figures against what the same job really costs when it is run again with other settings."""

from dataclasses import replace

import pytest

from compactview.analysis.costs.replays import AS_RECORDED, Settings
from compactview.pricing.money import NANO
from compactview.reports.costs.payoffs import payoff_totals
from compactview.reports.costs.what_if import what_if
from compactview.reports.selection import Selection
from tests.analysis.agents import SHAPES, Agent
from tests.builders import store

pytestmark = pytest.mark.django_db
QUICK_SHAPES = ("on demand", "threshold")
every_shape = pytest.mark.parametrize(
    "shape",
    [
        pytest.param(shape, id=name, marks=[] if name in QUICK_SHAPES else pytest.mark.slow)
        for name, shape in SHAPES.items()
    ],
)


def recorded(shape, trigger=80_000):
    agent = Agent(shape, trigger)
    assert store(agent.client.records)["totals"]["cost_usd"] == pytest.approx(agent.dollars)
    return agent


@every_shape
def test_the_net_is_the_real_difference(shape):
    agent = recorded(shape)
    overall = payoff_totals(Selection()).overall
    assert overall.count == agent.compactions >= 3
    assert overall.net / NANO == pytest.approx(Agent(shape).dollars - agent.dollars, rel=0.05)


@every_shape
def test_a_replay_at_the_recorded_points_gives_the_recorded_cost(shape):
    agent = recorded(shape)
    model = what_if(Selection(), tails=[])
    assert model.as_recorded.compactions == agent.compactions
    assert model.cost(AS_RECORDED) / NANO == pytest.approx(agent.dollars, rel=0.03)


@every_shape
def test_one_run_predicts_other_triggers(shape):
    recorded(shape)
    model = what_if(Selection())
    for trigger in (50_000, 80_000, 150_000):
        real, predicted = Agent(shape, trigger), Settings(trigger)
        assert model.cost(predicted) / NANO == pytest.approx(real.dollars, rel=0.1)
        assert model.outcomes[predicted].compactions == pytest.approx(real.compactions, abs=1)


@pytest.mark.parametrize(("tail", "other"), [(0, 30_000), (15_000, 0)])
def test_one_run_predicts_another_tail(tail, other):
    shape = SHAPES["on demand"]
    recorded(replace(shape, tail=tail))
    real = Agent(replace(shape, tail=other), 80_000)
    assert what_if(Selection()).cost(Settings(80_000, other)) / NANO == pytest.approx(real.dollars, rel=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "threshold",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("threshold, uncached", "on demand, cache expires")),
    ],
)
def test_a_run_that_never_compacted_predicts_one_that_does(name):
    agent = recorded(SHAPES[name], trigger=None)
    model = what_if(Selection())
    assert model.cost(Settings(800_000)) == model.paid == round(agent.dollars * NANO)
    assert model.cost(Settings(80_000)) / NANO == pytest.approx(Agent(SHAPES[name], 80_000).dollars, rel=0.1)
