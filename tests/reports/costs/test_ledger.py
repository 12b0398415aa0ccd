from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection

from compactview.analysis.costs.totals import Totals
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.spend import SPLITS
from compactview.reports.dimensions import DIMENSIONS
from compactview.reports.selection import Selection
from compactview.samples import exchanges
from compactview.store.derive.pending import Analyst, mark_outdated
from compactview.store.models import Call, Conversation, Project, RecordGroup, Rollup
from compactview.store.purge.deleting import delete_conversation
from tests.builders import START, Client, archive, store, usage
from tests.transcripts import Session

pytestmark = pytest.mark.django_db
JUNE = {"since": date(2026, 6, 1), "until": date(2026, 6, 30)}
# A thousand tokens in and a hundred out.
TURN = 4_500_000


def lines(by, tag_name="", **filters):
    return {line.name: line for line in Ledger(Selection().narrowed(**filters)).breakdown(by, tag_name)}


def test_spend_is_split_by_what_it_paid_for_and_by_token_type():
    agent = Client().talk(2)
    agent.compact(stop_reason="max_tokens", context=100_000)
    agent.swap(agent.compact(context=200_000))
    agent.turn(used=usage(0, 1000, cache_write=40_000))
    agent.turn(used=usage(0, 1000, cache_read=40_000, cache_write=8000))
    store(agent.records)
    ledger = Ledger(Selection())
    assert {part.name: part.amount.exact / 1e9 for part in ledger.kinds} == {
        "Replies": 0.081,
        "Summaries": 0.603,
        "Failed summaries": 0.303,
        "Cache rebuilds": 0.15,
    }
    assert {part.name: (part.tokens, str(part.amount)) for part in ledger.parts(SPLITS["tokens"])} == {
        "Input": (302_000, "$0.91"),
        "Cache read": (40_000, "$0.01"),
        "Cache write": (48_000, "$0.18"),
        "Output": (2600, "$0.04"),
    }
    assert list(map(str, (ledger.total, ledger.top_level, ledger.hidden))) == ["$1.14", "$0.23", "$0.91"]


def test_every_breakdown_of_the_samples_adds_up_to_the_report():
    store(exchanges(START))
    ledger, totals = Ledger(Selection()), sum((found.totals for found in Conversation.objects.all()), Totals())
    assert ledger.totals == totals
    assert (ledger.spend.total, ledger.spend.top_level_cost) == (totals.cost, totals.top_level_cost)
    assert ledger.spend.total == sum(row.cost or 0 for row in ledger.iterations())
    assert ledger.spend.cache_rebuilds == sum(row.rebuild_cost for row in ledger.iterations()) > 0
    assert sum(part.amount.cents for part in ledger.parts(SPLITS["tokens"])) == ledger.total.cents
    for by in DIMENSIONS:
        for found in (list(ledger.breakdown(by)), ledger.breakdown(by).top(2)):
            assert sum(line.spend.calls for line in found) == totals.calls
            assert sum(line.total.cents for line in found) == ledger.total.cents
            assert [sum(line.kinds[n].cents for line in found) for n in range(4)] == [
                part.amount.cents for part in ledger.kinds
            ]


@pytest.mark.parametrize("name", ["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe"])
def test_days_follow_the_zone_across_its_clock_changes(name):
    zone, agent = ZoneInfo(name), Client()
    moments = [datetime(2026, 3, 28, 12, tzinfo=UTC) + timedelta(minutes=97 * n) for n in range(140)]
    for agent.now in moments:
        agent.send([{"role": "user", "content": str(agent.now)}])
    store(agent.records)
    expected = Counter(moment.astimezone(zone).date() for moment in moments)
    assert {line.key: line.spend.calls for line in lines("day", zone=zone).values()} == expected
    assert {day: Ledger(Selection(since=day, until=day, zone=zone)).spend.calls for day in expected} == expected


def test_a_row_that_only_the_period_before_had_is_listed():
    may = Client(start=START - timedelta(days=3), user="left").talk(4)
    store(may.records + Client(user="joined").talk(6).records)
    ledger = Ledger(Selection(**JUNE))
    assert (ledger.previous.title, ledger.change) == ("May 2026", 0.5)
    assert [
        (line.name, line.total_text, line.previous and line.previous.total_text) for line in ledger.breakdown("user")
    ] == [
        ("joined", "$0.03", None),
        ("left", "$0.00", "$0.02"),
    ]


def test_tags_belong_to_calls_and_are_matched_whole():
    agent = Client()
    for tags in ({"step": "plan", "team": "a"}, {"step": "Plan"}, {"step": "planning"}, {"next-step": "plan"}, {}):
        agent.fields["tags"] = tags
        agent.turn()
    store(agent.records)
    assert {name: line.spend.calls for name, line in lines("tag").items()} == {
        "step=plan": 1,
        "step=Plan": 1,
        "step=planning": 1,
        "Not tagged": 2,
    }
    assert set(lines("tag", "team")) == {"team=a", "Not tagged"}
    ledger = Ledger(Selection().narrowed(tag="step=plan"))
    assert (ledger.spend.total, ledger.iterations().count()) == (TURN, 1)


def test_each_model_of_a_call_gets_its_own_cost():
    advice = usage(10_000, 0, type="advisor_message", model="claude-opus-4-6")
    agent = Client()
    agent.turn(used=usage() | {"iterations": [advice, usage(type="message")]})
    store(agent.records)
    assert {name: (line.spend.calls, line.spend.total) for name, line in lines("model").items()} == {
        "claude-opus-4-6": (0, 50_000_000),
        "claude-sonnet-4-6": (1, TURN),
    }


def test_any_call_names_its_conversation():
    store(Client("one").talk(3).records + Client("other").talk(1).records)
    assert Ledger(Selection(conversation=Call.objects.get(step=3).id)).spend.total == 3 * TURN


def test_what_is_unknown_or_undated_stands_apart():
    unpriced, silent = Client(), Client().talk(1)
    unpriced.turn(model="house-model")
    del silent.records[0]["response"]["usage"]
    store(Client().talk(4).records + Client(start=None).talk(2).records + unpriced.records + silent.records)
    june = Ledger(Selection(**JUNE))
    assert june.total_text == "≥ $0.02"
    assert [(exclusion.code, exclusion.calls, exclusion.cost) for exclusion in june.exclusions] == [
        ("undated", 2, "$0.0090"),
        ("unpriced", 1, "unknown"),
        ("no-usage", 1, "unknown"),
    ]
    assert lines("model")["house-model"].total_text == "unpriced"
    assert lines("day")["Undated"].spend.total == 2 * TURN


def test_an_estimate_is_never_in_the_total():
    session = Session().talk(2)
    session.compact()
    report = store(session.talk(1).lines)
    ledger = Ledger(Selection())
    assert [(exclusion.code, exclusion.calls, exclusion.cost) for exclusion in ledger.exclusions] == [
        ("estimated", 1, "about $0.30 ($0.030 to $0.38)")
    ]
    assert (ledger.spend.total / 1e9, ledger.spend.summaries) == (report["totals"]["cost_usd"], 0)


@pytest.mark.parametrize("start", [START, None], ids=["dated", "undated"])
def test_rollups_are_the_same_call_by_call_and_go_with_their_conversation(start):
    def rollups():
        return sorted(row[1:] for row in Rollup.objects.values_list())

    agent, analyst = Client(start=start).talk(62), Analyst(keep_live=True)
    agent.swap(agent.compact())
    agent.talk(5, used=usage(cache_write=500))
    for records in (agent.records[:60], *([record] for record in agent.records[60:])):
        archive(records)
        while analyst.work():
            pass
    grown = rollups()
    assert Ledger(Selection()).spend.calls == 68
    assert len(grown) == (6 if start else 2)
    mark_outdated(RecordGroup.objects.all())
    Analyst().settle()
    assert rollups() == grown
    delete_conversation(Conversation.objects.get())
    assert rollups() == []


@pytest.mark.parametrize("days", [0, 400])
def test_a_period_of_any_length_counts_only_the_chosen_and_visible_projects(days):
    store(Client().talk(1).records, "shop.jsonl", project="shop")
    store(Client().talk(2).records, "bank.jsonl", project="bank")
    period = Selection(since=START.date(), until=START.date() + timedelta(days))
    sees_shop = period.narrowed(visible=frozenset({Project.objects.get(name="shop").pk}))

    assert Ledger(period.narrowed(project="bank")).spend.calls == 2
    assert Ledger(sees_shop).spend.calls == 1
    assert Ledger(sees_shop.narrowed(project="bank")).is_empty


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by its statistics")
def test_one_month_of_a_project_reads_no_other_month():
    month = Selection(project="shop", **JUNE)

    for rows in (month.rollups(), month.iterations(), month.carried_messages()):
        assert "(slot>? AND slot<?)" in rows.explain()
