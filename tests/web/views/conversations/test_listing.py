from tests.builders import store
from tests.web.pages import compacted


def test_the_title_filter_narrows_the_list(client, attempt):
    assert len(client.get("/conversations/?title=CHECKOUT").context["page"]) == 1
    assert len(client.get("/conversations/?title=refund").context["page"]) == 0


def test_a_title_shows_no_heading_marks(client):
    store(compacted("## Summary\n### Task\nPort it to C# today").records)
    assert ">Summary Task Port it to C# today<" in client.get("/conversations/").text
