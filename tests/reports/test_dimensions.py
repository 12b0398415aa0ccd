import json

import pytest
from django.urls import reverse

from compactview.cli.reporting.costs import costs
from compactview.reports.dimensions import FILTERS
from tests.builders import Client, store


@pytest.mark.django_db
@pytest.mark.parametrize("name", FILTERS)
def test_each_row_of_a_breakdown_can_be_selected_by_its_filter(client, name):
    first = Client(project="shop", user="oncall", tags={"team": "web"}).talk(3)
    second = Client(project="docs", user="editor", tags={"team": "data"}).talk(1, model="claude-haiku-4-5")
    store(first.records + second.records)

    def export(**query):
        return json.loads(client.get(reverse("costs-json"), query).getvalue())

    rows = export(by=name)["rows"]
    assert len(rows) == 2
    for row in rows:
        selected = export(**{name: row[name]})
        assert selected["filters"][name] == row[name]
        assert (selected["totals"]["calls"], selected["totals"]["exact_cost_usd"]) == (
            row["calls"],
            row["exact_cost_usd"],
        )
    assert name in {option.name for option in costs.params}
