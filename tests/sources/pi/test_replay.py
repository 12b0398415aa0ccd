import pytest

from compactview.history.usage import Tokens
from tests.builders import check, codes, compaction, compactions, findings, log, reviews
from tests.sources.logs import problem, read
from tests.sources.pi.sessions import MODEL, PICTURE, SUMMARY, Session, tool_call, usage
from tests.sources.sessions.contexts import calls_of, figures, sent

RULE = "Never push to the main branch without asking me."


def compacted(**fields):
    session = Session()
    session.turn(RULE, PICTURE)
    cut = session.add("thinking_level_change", thinkingLevel="high")
    session.turn("Map the columns.", usage=usage(8000, 100))
    session.compact(cut, **fields)
    session.turn("Go on.", usage=usage(900))
    return session


def test_a_compaction_has_its_exact_cut_and_its_bill():
    lines = compacted(usage=usage(4000, 200)).lines
    assert figures(compaction(lines)) == ("client", "ok", 2, 2, 8100, 900, 0.015)
    assert sent(calls_of(lines)[-1]) == [SUMMARY, "Map the columns.", "Answer 5.", "Go on."]
    assert sorted(codes(lines)) == ["lost-image", "lost-instruction"]
    assert (check(lines)["totals"]["calls"], check(lines)["totals"]["causes_usd"]["summaries"]) == (4, 0.015)


def test_a_summary_without_usage_has_no_cost_and_is_no_call():
    lines = compacted().lines
    assert (compaction(lines)["cost_usd"], check(lines)["totals"]["calls"]) == (None, 3)


@pytest.mark.parametrize(("price", "cost"), [(15e-6, 0.015), (2e-6, None)])
def test_an_extensions_summary_is_priced_only_if_it_came_from_the_sessions_model(price, cost):
    assert compaction(compacted(fromHook=True, usage=usage(4000, 200, price=price)).lines)["cost_usd"] == cost


def test_a_summary_call_that_misses_the_cache_by_design_says_so():
    session = Session()
    session.turn("Start.", usage=usage(cacheWrite=50_000))
    session.compact(usage=usage(20_000))
    (found,) = findings(session.lines)
    assert "in its system prompt and tools" in found["message"]
    assert "To pay less, compact less often" in found["fix"]


def test_a_second_compaction_drops_the_first_summary_and_may_keep_nothing():
    session = compacted()
    session.compact(session.lines[3]["id"], summary="Second.")
    session.turn("Again.")
    assert sent(calls_of(session.lines)[-1])[:2] == ["Second.", "Map the columns."]
    session.compact(summary="Third.")
    session.turn("Last.")
    assert sent(calls_of(session.lines)[-1]) == ["Third.", "Last."]
    assert [each["messages_kept"] for each in compactions(session.lines)] == [2, 4, 0]


def test_a_cut_at_an_entry_that_is_missing_proves_no_loss():
    lines = compacted().lines
    lines[6]["firstKeptEntryId"] = "lost"
    assert (compaction(lines)["messages_kept"], codes(lines)) == (None, [])


def test_version_1_cuts_by_index_and_counts_once_after_its_migration():
    session = compacted()
    old = session.as_version_1()
    assert figures(compaction(old)) == figures(compaction(session.lines))
    session.turn("After the upgrade.")
    before, after = calls_of(old), calls_of(old, session.lines)
    assert [call.name for call in after[:-1]] == [call.name for call in before]
    assert after[-1].follows == before[-1].name


def test_a_fork_counts_the_calls_that_it_copied_once():
    session = compacted()
    fork = session.fork("5e55-b")
    fork.turn("Another way.")
    for lines in (session.lines + fork.lines, fork.lines + session.lines):
        assert ([each["calls"] for each in check(lines)["conversations"]], len(compactions(lines))) == ([4], 1)


def truncated_after_compaction(*, keeps_tail):
    session = Session()
    session.turn("Never touch the ledger tables.")
    tail = session.turn("Map the columns.")
    session.compact(tail if keeps_tail else None)
    copy = session.truncated("5e55-b")
    copy.turn("Go on.")
    return session, copy


@pytest.mark.parametrize("keeps_tail", [True, False])
def test_a_copy_without_the_summarised_messages_does_not_hide_their_loss(keeps_tail):
    session, copy = truncated_after_compaction(keeps_tail=keeps_tail)
    for lines in (session.lines + copy.lines, copy.lines + session.lines):
        (conversation,) = check(lines)["conversations"]
        assert conversation["calls"] == 3
        assert compaction(lines)["messages_replaced"] == (2 if keeps_tail else 4)
        assert [finding["code"] for finding in conversation["findings"]] == ["lost-instruction"]
        assert all(call.complete for call in calls_of(lines))


@pytest.mark.parametrize("keeps_tail", [True, False])
def test_such_a_copy_alone_has_a_gap_before_its_summary_only(keeps_tail):
    _, copy = truncated_after_compaction(keeps_tail=keeps_tail)
    assert [call.complete for call in calls_of(copy.lines)][-2:] == [False, True]


def test_a_compaction_that_kept_everything_leaves_no_gap():
    session = Session()
    session.compact(session.turn("Start."))
    session.turn("Go on.")
    assert all(call.complete for call in calls_of(session.lines))


def test_a_version_1_fork_is_known_by_the_file_that_it_names():
    session = compacted()
    fork = session.fork("5e55-b").as_version_1()
    fork[0]["branchedFrom"] = r"C:\pi\2026-05-28T20-26-41-000Z_5e55-a.jsonl"
    assert check(session.lines + fork)["totals"]["calls"] == 3


def test_a_branch_leaves_the_abandoned_turns_out_and_its_summary_is_billed_but_no_compaction():
    session = Session()
    session.turn("Start.")
    fork = session.leaf
    session.turn("Plan A.")
    session.leaf = fork
    session.add("branch_summary", summary="Plan A failed.", usage=usage(1000, 100))
    session.turn("Plan B.")
    assert sent(calls_of(session.lines)[-1]) == ["Start.", "Answer 2.", "Plan A failed.", "Plan B."]
    assert (compactions(session.lines), check(session.lines)["totals"]["causes_usd"]["summaries"]) == ([], 0.0045)


def test_neighbouring_edits_are_one_context_edit_and_hold_only_on_their_branch():
    session = Session()
    first = session.user("Read both.")
    session.reply(tool_call("a"), tool_call("b"))
    results = [session.result(id, f"File {id}.") for id in "ab"]
    unedited = session.reply("Done.")
    session.add("context_edit", targetId=results[0], replacement={"content": "[cut]"})
    session.add("context_edit", targetId=first, replacement={"content": "Read."})
    session.add("context_edit", targetId=unedited, replacement=None)
    session.turn("Next.")
    session.leaf = unedited
    session.turn("Elsewhere.")
    assert figures(compaction(session.lines))[:3] == ("context-edit", "ok", 3)
    ((*_, edited, other),) = (review.conversation.steps for review in reviews(session.lines))
    assert sent(edited.call) == ["Read.", "read\nread", "File a.", "File b.", "Next."]
    assert (len(edited.cleared.within(edited.seen)), len(other.cleared), len(sent(other.call))) == (1, 0, 6)


@pytest.mark.parametrize(
    ("said", "error"),
    [
        ('529 {"error": {"type": "overloaded_error", "message": "Busy"}}', (529, "overloaded_error", "", "Busy")),
        ("OpenAI API error (429): Slow down", (429, "", "", "OpenAI API error (429): Slow down")),
        ("Timed out after 500 ms", (None, "connection_error", "", "Timed out after 500 ms")),
    ],
)
def test_a_failed_call_is_counted_but_stays_out_of_the_history(said, error):
    session = Session()
    session.turn("Start.", usage=usage(8000, 100))
    session.user("Go on.")
    session.add("context_edit", targetId=session.fail(said), replacement=None)
    session.compact()
    failed = calls_of(session.lines)[1]
    assert (failed.error, failed.usage, check(session.lines)["totals"]["calls"]) == (error, None, 2)
    assert figures(compaction(session.lines))[:5] == ("client", "ok", 3, 0, 8100)


def test_an_interrupted_reply_is_a_lower_bound_and_is_not_sent_again():
    session = Session()
    session.turn("Start.", stopReason="aborted", usage=usage(500, 1))
    session.turn("No, wait.")
    first, second = calls_of(session.lines)
    assert (first.error, first.usage.final, sent(second)) == (None, False, ["Start.", "No, wait."])


def test_usage_beside_the_conversation_is_billed_without_becoming_its_last_turn():
    session = Session()
    session.user("Ask a helper.")
    session.reply(tool_call("a"))
    session.result("a", "Found.", usage=usage(70, 7, price=1e-6))
    session.reply("Done.", usage=usage(cacheWrite=300, cacheWrite1h=100))
    session.add("usage", kind="cache_warm", provider="anthropic", model=MODEL, usage=usage(0, 0, cacheRead=10_000))
    totals, calls = check(session.lines)["totals"], calls_of(session.lines)
    assert (totals["calls"], totals["unpriced_calls"], totals["causes_usd"]["other"]) == (4, 1, 0.003)
    assert [call.agent for call in calls] == ["", "read", "", "cache_warm"]
    assert calls[2].usage.top_level == Tokens(10, 50, 0, 300, 100)


def test_another_providers_model_is_named_with_it():
    session = Session()
    session.turn("Start.", provider="openrouter", model="auto", responseModel="openai/gpt-5")
    assert calls_of(session.lines)[0].model == "openrouter/openai/gpt-5"


def test_only_a_persons_own_words_are_theirs():
    session = Session()
    session.message("system", sections={"rules": "Be brief."})
    session.message("bashExecution", command="ls", output="a.txt")
    session.message("bashExecution", command="env", output="Private.", excludeFromContext=True)
    session.message("hookMessage", "From a hook.")
    session.add("custom_message", content="From an extension.")
    session.add("custom", data={"apiKey": "walrus", "count": 1})
    session.message("system", "Use tabs.")
    session.turn('<skill name="ship" location="/s/SKILL.md">\nAlways run it twice.\n</skill>\n\nShip it.')
    (call,) = calls_of(session.lines)
    assert sent(call)[:3] == ["Ran `ls`\na.txt", "From a hook.", "From an extension."]
    assert [message.words for message in call.context.messages()] == ["", "", "", "Ship it."]
    assert call.system == "Use tabs.\n\nBe brief."
    assert b"walrus" not in read(log(session.lines))[0][0].remainder


def test_a_later_system_message_replaces_and_removes_sections_by_name():
    session = Session()
    session.message("system", sections={"rules": "Be brief.", "project": RULE, "model": "You are Sonnet."})
    session.turn("Start.")
    session.message("system", sections={"rules": "Be thorough.", "project": None})
    session.turn("Go on.")
    first, second = calls_of(session.lines)
    assert first.system == f"Be brief.\n\n{RULE}\n\nYou are Sonnet."
    assert second.system == "Be thorough.\n\nYou are Sonnet."


def test_an_interrupted_reply_is_sent_again_only_in_version_1():
    session = Session()
    session.turn("Start.", stopReason="aborted")
    session.turn("Go on.")
    assert sent(calls_of(session.lines)[-1]) == ["Start.", "Go on."]
    assert sent(calls_of(session.as_version_1())[-1]) == ["Start.", "Answer 2.", "Go on."]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ('Sender (untrusted metadata):\n```json\n{"id": 1}\n```\n\n[Mon 2026-06-01 09:00 UTC] Call Bo.', "Call Bo."),
        ("System: [2026-06-01 09:00:00 UTC] Exec done\n\n[Telegram Ada id:1 2026-06-01 09:00 UTC] Thanks.", "Thanks."),
        ("Read HEARTBEAT.md if it exists. Never invent work.", ""),
        ("Pre-compaction memory flush. Always append.", ""),
        ("[Subagent Context] You work for another agent.\n\n[Subagent Task]: Never edit a file.", ""),
        ("/think high", ""),
        ("/think high and never guess a price", "/think high and never guess a price"),
        ("[Monday] Always bring the notes.", "[Monday] Always bring the notes."),
    ],
)
def test_what_openclaw_writes_into_a_prompt_is_not_the_persons(written, typed):
    session = Session()
    session.turn(written)
    assert calls_of(session.lines)[0].context.message.words == typed


@pytest.mark.parametrize(
    ("kind", "unknown"), [("invalid_request_error", 0), ("rate_limit_error", 0), ("overloaded_error", 1)]
)
def test_a_rejection_that_openclaw_records_without_its_status_is_free_and_has_no_reply(kind, unknown):
    session = Session()
    session.user("Start.")
    said = f'{{"type": "error", "error": {{"type": "{kind}", "message": "No."}}}}'
    filler = "[assistant turn failed before producing content]"
    session.reply(filler, stopReason="error", errorMessage=said, usage=usage(0, 0))
    session.turn("Again.")
    assert calls_of(session.lines)[0].reply is None
    assert check(session.lines)["totals"]["calls_without_usage"] == unknown


def test_openclaws_own_entries():
    session = Session()
    session.turn("Start.")
    target = session.leaf
    session.turn("Abandoned.")
    session.add("leaf", targetId=target)
    session.reply("Sent to the chat.", provider="openclaw", model="delivery-mirror", usage=usage(0, 0))
    session.turn("Go on.")
    session.add("reset")
    session.turn("Afresh.")
    assert [sent(call) for call in calls_of(session.lines)[2:]] == [["Start.", "Answer 2.", "Go on."], ["Afresh."]]
    assert compactions(session.lines) == []


def test_a_session_is_named_by_its_folder_and_its_latest_name():
    session = Session(cwd="/Users/bo/shop.worktrees/fix")
    session.add("session_info", name="First")
    session.turn("Start.")
    session.add("session_info", name="Invoices")
    session.user("Unanswered.")
    (found,) = check(session.lines)["conversations"]
    assert (found["project"], found["user"], found["title"]) == ("shop", "bo", "Invoices")
    assert [message.text for message in calls_of(session.lines)[0].trailing] == ["Unanswered."]


def test_what_is_no_readable_session_is_refused_by_name():
    lines = compacted().lines
    assert "version 4 of pi's or OpenClaw's sessions" in problem(log([lines[0] | {"version": 4}, *lines[1:]]))
    assert "pi --mode json" in problem(log([lines[0], {"type": "agent_start"}]))
    assert "without its first line" in problem(log(lines[1:]))
