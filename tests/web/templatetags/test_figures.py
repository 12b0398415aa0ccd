import pytest

from compactview.reports.charts import dollar_axis
from compactview.reports.costs.payoffs import Balance, in_cents
from compactview.store.models import Call, Compaction, Finding
from compactview.web.templatetags.figures import rate, without_bullet
from tests.builders import store
from tests.web.pages import compacted


@pytest.mark.parametrize(
    ("amounts", "written"),
    [([], "$,.2f"), ([None, 2.7], "$,.2f"), ([-0.09, 0.05], "$,.2f"), ([0.004], "$,.4f"), ([120], "$,.0f")],
)
def test_an_axis_has_the_digits_that_tell_its_ticks_apart(amounts, written):
    assert dollar_axis(amounts)["tickformat"] == written


def test_an_axis_that_floats_goes_by_its_span():
    assert dollar_axis([120, 121], from_zero=False)["tickformat"] == "$,.2f"


def test_a_payoff_adds_up_where_rounding_each_part_would_not():
    cents = in_cents(Balance(saving=386_000_000, summary_cost=84_000_000, rebuild_cost=13_000_000))
    assert list(map(str, (*cents, cents.cost))) == ["$0.39", "−$0.09", "−$0.01", "$0.29", "$0.10"]


def test_a_rate_keeps_its_cents_and_all_that_is_finer():
    assert list(map(rate, (10, 0.3, 0.125))) == ["$10.00", "$0.30", "$0.125"]


def test_a_sentence_loses_its_bullet_but_not_its_sign():
    assert list(map(without_bullet, ("- Done", "## Next", "-5 ms"))) == ["Done", "Next", "-5 ms"]


@pytest.mark.parametrize("message", ["That cost $77.00.", "That was dear."])
def test_a_listed_finding_shows_its_cost_once(client, message):
    store(compacted().records)
    Finding.objects.update(message=message, cost=77 * 10**9)
    assert client.get("/").text.count("$77.00") == 1


def test_lists_mark_a_summary_whose_cost_is_a_lower_bound(client):
    store(compacted().records)
    Call.objects.update(lower_bound=True)
    Compaction.objects.update(cost=77 * 10**9)
    for address in ("/compactions/", Compaction.objects.get().conversation.get_absolute_url()):
        assert "≥ $77.00" in client.get(address).text
