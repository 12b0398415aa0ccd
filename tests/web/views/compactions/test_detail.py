"""The Compaction page, read as its HTML. test_swap_mistakes.py has what it shows of a wrong swap."""

import re
from html import unescape

import pytest

from compactview.store.models import Compaction, Statement
from tests.builders import Client, image, store, usage
from tests.transcripts import Session


def open_page(client, records, **query):
    store(records)
    return client.get(Compaction.objects.get().get_absolute_url(), query).text


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def facts(page):
    return {words(name): words(value) for name, value in re.findall(r"(?s)<dt>(.*?)</dt>\s*<dd>(.*?)</dd>", page)}


def bands(page, side):
    """The HTML of each stretch of one side, from the top."""
    comparison = page.split('id="comparison"')[1].split('class="legend')[0]
    return [part for part in comparison.split('<div class="side ') if part.startswith(side)]


def lines(html):
    """The fate and the text of each message."""
    return [
        (fate, words(text))
        for fate, text in re.findall(r'(?s)class="fate" title="(.*?)".*?<span class="text">(.*?)</span>', html)
    ]


def side(page, name):
    return lines("".join(bands(page, name)))


def folds(html):
    """The label of each fold, and the address that opens it."""
    return [(label, unescape(url)) for url, label in re.findall(r'class="fold".*?hx-get="(.*?)".*?>… (.*?)</a>', html)]


def card(page, heading):
    return page.split(f"<h2>{heading}")[1].split("</section>")[0]


def numbered(turns):
    agent = Client()
    for number in range(1, turns + 1):
        agent.turn(f"Question {number}", reply=f"Answer {number}")
    return agent


def swapped(agent):
    agent.swap(agent.compact(summary="The cart is slow."))
    agent.turn("Ship it", reply="Shipped", context=300)
    return agent.records


@pytest.fixture
def long_task():
    """One prompt, twenty tool calls of which the sixth returns an image, and a compaction."""
    agent = Client()
    prompt = ["Profile the cart"]
    for number in range(20):
        agent.turn(*prompt, reply=[{"type": "tool_use", "id": f"toolu_{number}", "name": "run", "input": {}}])
        content = [image()] if number == 5 else f"Output {number}"
        prompt = [{"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": content}]
    agent.turn(*prompt, reply="Profiled")
    return swapped(agent)


def test_the_originals_stand_beside_the_summary_and_the_next_prompt(client):
    page = open_page(client, swapped(numbered(2)), show="all")
    assert side(page, "before") == [("summarised", f"{kind} {n}") for n in (1, 2) for kind in ("Question", "Answer")]
    assert side(page, "after") == [("new", "Ship it")]
    assert "Summary signed · sent back unchanged · 17 characters" in words(bands(page, "after")[0])
    assert "The cart is slow." in bands(page, "after")[0]
    assert "Before 4 messages" in words(page)
    assert "After 2 messages as call 4 carried them" in words(page)


def test_the_figures_are_those_of_the_calls_around_it_and_of_the_summary_call(client):
    # The last call's 1,700 tokens in and 100 out are the context before.
    shown = facts(open_page(client, swapped(Client().talk(2, context=1700))))
    assert shown["Context, in tokens"] == "1,800 → 300"
    assert shown["Messages"] == "4 replaced, 0 kept"
    # 2,000 tokens in at $3 a million, and 200 out at $15.
    assert shown["Cost"] == "$0.0090"
    assert "Outcome" not in shown


def test_a_model_without_a_price_is_not_free(client):
    agent = Client()
    agent.parameters["model"] = "house-model"
    assert facts(open_page(client, swapped(agent.talk(2))))["Cost"] == "unpriced"


def test_kept_messages_stand_opposite_each_other(client):
    agent = numbered(3)
    agent.swap(agent.compact(agent.messages[:4]), keep=2)
    agent.turn("Ship it")
    page = open_page(client, agent.records)
    kept = [("kept", "Question 3"), ("kept", "Answer 3")]
    assert [lines(band) for band in bands(page, "before")][1:] == [kept, []]
    assert [lines(band) for band in bands(page, "after")] == [[], kept, [("new", "Ship it")]]
    assert facts(page)["Messages"] == "4 replaced, 2 kept"


def test_a_lost_image_is_marked_and_can_still_be_seen(client, attempt):
    page = client.get(attempt.get_absolute_url()).text
    assert [text for fate, text in side(page, "before") if fate == "lost"] == ["Why is checkout slow?"]
    (address,) = re.findall(r'<img src="(.*?)"', bands(page, "before")[0])
    assert client.get(address).content == b"image"


def test_the_legend_explains_only_the_signs_in_use(client, attempt):
    legend = re.search(r'<p class="legend muted">(.*?)</p>', client.get(attempt.get_absolute_url()).text)[1]
    assert words(legend) == "✕ lost + new"


def without_statements(client, records):
    store(records)
    Statement.objects.all().delete()
    return client.get(Compaction.objects.get().get_absolute_url()).text


def test_without_statements_a_long_history_shows_its_prompts_its_losses_and_its_end(client, long_task):
    (before,) = bands(without_statements(client, long_task), "before")
    shown = lines(before)
    assert [fate for fate, _ in shown] == ["summarised", "lost", *["summarised"] * 4]
    assert (shown[0][1], shown[-1][1]) == ("Profile the cart", "Profiled")
    assert [label for label, _ in folds(before)] == ["11 more summarised", "25 more summarised"]


@pytest.mark.parametrize(("show", "fates"), [("lost", {"lost"}), ("said", {"lost"})])
def test_a_tab_narrows_the_history(client, long_task, show, fates):
    page = open_page(client, long_task, show=show)
    assert [{fate} for fate, _ in side(page, "before")] == [fates]
    assert re.findall(r'id="show-(\w+)"[^>]*aria-current', page) == [show]


def test_opening_the_folds_gives_every_message_once(client, long_task):
    (before,) = bands(without_statements(client, long_task), "before")
    opened = [line for _, address in folds(before) for line in lines(client.get(address).text)]
    everything = side(open_page(client, long_task, show="all"), "before")
    assert len(everything) == 42
    assert sorted(lines(before) + opened) == sorted(everything)


def test_a_very_long_history_comes_in_pages(client):
    (before,) = bands(open_page(client, swapped(numbered(35)), show="all"), "before")
    ((label, address),) = folds(before)
    assert (len(lines(before)), label) == (60, "10 more summarised")
    assert lines(client.get(address).text)[0] == ("summarised", "Question 31")


def test_what_happened_next_is_told_in_order(client):
    page = open_page(client, swapped(numbered(2)))
    assert words(card(page, "What happened next")).endswith(
        "Your first words, before the agent acted #6 Ship it The agent’s first reply #7 Shipped"
    )


def test_a_summary_without_a_later_request_is_shown_and_not_called_unused(client):
    agent = numbered(2)
    agent.compact(summary="The cart is slow.")
    page = open_page(client, agent.records)
    after = words(bands(page, "after")[0])
    assert "it is not known whether this summary was swapped in" in after
    assert "as the API gave it" in after
    assert "The cart is slow." in after
    assert "What happened next" not in page


def test_a_failed_attempt_says_why_what_it_cost_and_how_to_fix_it(client):
    agent = numbered(2)
    agent.compact(stop_reason="max_tokens")
    page = open_page(client, agent.records)
    assert facts(page)["Outcome"].endswith("max_tokens")
    assert facts(page)["Billed"] == "$0.0090"
    assert {fate for fate, _ in side(page, "before")} == {"unchanged"}
    assert "Nothing was compacted. Fix. Raise max_tokens" in words(bands(page, "after")[0])
    assert "Corrected request" in page


def test_a_rejected_attempt_quotes_the_error(client):
    agent = numbered(2)
    agent.fail(message="Too <b>busy</b>", compaction={"type": "summarize"})
    assert "Too &lt;b&gt;busy&lt;/b&gt;" in bands(open_page(client, agent.records), "after")[0]


def test_a_threshold_compaction_costs_its_own_iteration_only(client):
    agent = Client().talk(2, context=59_900)
    agent.threshold("Go on", summary="The cart is slow.")
    page = open_page(client, agent.talk(1).records)
    assert facts(page)["Context, in tokens"] == "60,000 → 500"
    assert facts(page)["Cost"] == "$0.18"
    assert "carries on from the summary" in card(page, "What happened next")


def test_the_instructions_for_the_summary_are_quoted(client):
    agent = numbered(2)
    agent.compact(compaction={"type": "summarize", "instructions": "Keep every order number."})
    assert "Keep every order number." in card(open_page(client, agent.records), "Instructions for")


def test_a_cache_rebuild_stands_beside_the_cost(client):
    agent = Client().talk(2, used=usage(10, cache_read=50_000))
    agent.swap(agent.compact())
    agent.turn(used=usage(10, cache_write=20_000))
    assert re.fullmatch(r"\$0\.0090 \+ \$0\.0\d+ cache rebuild", facts(open_page(client, agent.records))["Cost"])


def test_a_transcript_says_what_it_cannot_show(client):
    session = Session().talk(2)
    session.compact("The cart is slow.")
    page = words(open_page(client, session.lines))
    assert "written for the client" in page
    assert "the size of the new context was not measured" in page
    assert "holds no system prompt or tool definitions" in page


def test_compactions_link_to_their_neighbours(client):
    agent = numbered(1)
    for _ in range(3):
        swapped(agent)
    store(agent.records)
    first, second, third = (found.get_absolute_url() for found in Compaction.objects.order_by("number"))
    pages = [client.get(address).text for address in (first, second, third)]
    assert [re.findall(r'href="([^"]+)" data-key="([jk])"', page) for page in pages] == [
        [(second, "j")],
        [(first, "k"), (third, "j")],
        [(second, "k")],
    ]
    assert "Compaction 2 of 3" in pages[1]


def test_a_phrase_is_traced_on_request(client, attempt):
    assert "Tracing" not in client.get(attempt.get_absolute_url()).text
    assert "Tracing “checkout”" in client.get(attempt.get_absolute_url(), {"q": "checkout"}).text


@pytest.mark.parametrize("rest", ["?show=some", "lines/?side=before&start=-1&stop=x", "lines/?side=up&start=0&stop=1"])
def test_a_bad_query_is_a_bad_request(client, attempt, rest):
    assert client.get(attempt.get_absolute_url() + rest).status_code == 400


def test_lines_past_the_end_are_none(client, attempt):
    response = client.get(f"{attempt.get_absolute_url()}lines/?side=before&start=90&stop=99")
    assert (response.status_code, lines(response.text)) == (200, [])


def test_an_unknown_compaction_is_not_found(client, attempt):
    address = attempt.get_absolute_url()
    attempt.delete()
    assert client.get(address).status_code == 404


class TestSamples:
    def test_every_kind_and_outcome_has_a_page(self, client, sample_project):
        examples = {(found.kind, found.outcome): found for found in Compaction.objects.all()}
        assert len(examples) >= 5
        for found in examples.values():
            assert f"Compaction {found.number} of" in client.get(found.get_absolute_url()).text

    def test_a_context_edit_marks_what_it_cleared_and_offers_no_instructions(self, client, sample_project):
        edit = Compaction.objects.filter(kind="context-edit").earliest("started_at")
        page = client.get(edit.get_absolute_url(), {"show": "all"}).text
        assert facts(page)["Tool results"] == f"{edit.messages_replaced} cleared"
        assert [fate for fate, _ in side(page, "before")].count("cleared") == edit.messages_replaced
        assert "Suggested instructions" not in page
