from datetime import date

import pytest

from compactview.reports.costs.carrying import dearest
from compactview.reports.selection import Selection
from compactview.store.accounts.models import Role
from compactview.store.models import Conversation, Entry, Rollup
from compactview.store.purge.purging import purge_message
from tests.builders import Client, store, usage
from tests.web.access.people import signed_in

pytestmark = pytest.mark.django_db

PASSWORD = "Zq8xTr41vmKw"
COMMAND = f"psql postgres://shop:{PASSWORD}@db.internal/orders"


@pytest.fixture(autouse=True)
def _log_that_is_sent_twice_more():
    agent = Client()
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"description": "List", "command": COMMAND}}
    agent.turn("Why is it so slow today?", reply=[call], used=usage(0, 30, cache_write=50))
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "GET /health 200\n" * 2000}
    agent.turn(result, used=usage(0, 20, cache_read=50, cache_write=10_030))
    agent.turn(used=usage(0, 20, cache_read=10_080, cache_write=25))
    agent.turn(used=usage(0, 20, cache_read=10_105, cache_write=25))
    store(agent.records)


def test_a_result_is_named_by_its_call_with_secrets_masked():
    (found,) = dearest(Selection())
    assert (found.name, found.entry.position) == ("Result of Bash", 3)
    assert (found.carried.tokens, found.carried.sends, found.carried.cost) == (10_000, 2, 2 * 10_000 * 300)
    assert found.excerpt.startswith("psql postgres://shop:")
    assert PASSWORD not in found.excerpt


def test_the_kinds_add_up_to_the_causes():
    causes = Conversation.objects.get().causes
    by_kind = [cost for rollup in Rollup.objects.all() for cost in rollup.carrying_costs.values()]
    assert sum(by_kind) == causes.preamble + causes.history


def test_another_period_has_none():
    assert dearest(Selection(until=date(2020, 1, 1))) == []


def test_a_purge_keeps_the_figures_and_drops_the_words():
    (before,) = dearest(Selection())
    purge_message(Entry.objects.get(position=2), "admin")
    purge_message(Entry.objects.get(position=3), "admin")
    (after,) = dearest(Selection())
    assert (after.name, after.carried.cost, after.excerpt) == (before.name, before.carried.cost, "")


@pytest.mark.parametrize("address", ["/costs/", "/costs/review/"])
@pytest.mark.parametrize(("role", "may_read"), [(Role.REVIEWER, True), (Role.COSTS, False)])
def test_only_a_reviewer_gets_the_words_and_the_link(address, role, may_read):
    page = signed_in("member", default=role).get(address).text
    assert "Result of Bash" in page
    link = Entry.objects.get(position=3).get_absolute_url()
    assert [text in page for text in ("psql", link, "so slow today")] == [may_read] * 3
    assert PASSWORD not in page
