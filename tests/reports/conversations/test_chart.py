import plotly.graph_objects as go
import pytest

from compactview.reports.conversations import chart
from compactview.reports.conversations.layers import change_at, layers
from compactview.store.models import Compaction, Conversation
from tests.analysis.context.test_carrying import with_log
from tests.builders import Client, store

pytestmark = pytest.mark.django_db


def traces(agent):
    store(agent.records)
    figure = chart.context_per_call(Conversation.objects.get(), "")
    # This raises an error for any attribute that plotly does not know.
    go.Figure(figure)
    return {trace.get("name"): trace for trace in figure["data"]}


def test_the_layers_add_up_to_the_context_and_a_call_leads_to_its_reply():
    drawn = traces(with_log())
    stacked = [trace["y"] for trace in drawn.values() if "stackgroup" in trace]
    assert [sum(column) for column in zip(*stacked, strict=True)] == drawn["Context"]["y"] == [5000, 15_030]
    assert drawn["Results of Bash"]["y"] == [0, 10_000]
    assert drawn["Context"]["customdata"] == ["#m2", "#m4"]


def test_a_long_conversation_keeps_its_peaks_and_has_no_bars(monkeypatch):
    monkeypatch.setattr(chart, "MAX_CALLS", 12)
    monkeypatch.setattr(chart, "FEW_CALLS", 3)
    agent = Client()
    for number in range(1, 31):
        agent.turn(context={13: 90_000, 14: 500}.get(number, 1000 + number))
    drawn = traces(agent)
    assert {1, 13, 14, 30} <= set(drawn["Context"]["x"])
    assert len(drawn["Context"]["x"]) <= 14
    assert "bar" not in {trace.get("type") for trace in drawn.values()}


def test_small_tools_and_names_with_markup_share_a_layer():
    sizes = {f"tool:t{n}": 10 - n for n in range(5)} | {"tool:<b>": 99, "tools": 1, "user": 1}
    *named, others = layers(sizes)
    assert [layer.kinds for layer in named] == [("user",), ("tool:t0",), ("tool:t1",), ("tool:t2",), ("tool:t3",)]
    assert (others.name, others.tokens(sizes)) == ("Other tool results", 106)


def test_a_compaction_shows_both_contexts_on_one_scale(client):
    agent = with_log()
    agent.swap(agent.compact(context=15_050))
    agent.turn(context=5100)
    store(agent.records)
    compaction = Compaction.objects.get()
    change = change_at(compaction)
    before, after = change.rows[0]
    assert (before.layer.name, before.tokens, after.tokens) == ("Results of Bash", 10_000, 0)
    assert [round(sum(part.width for part in bar)) for bar in change] == [100, 34]
    assert "the largest part: Results of Bash" in client.get(compaction.get_absolute_url()).text
