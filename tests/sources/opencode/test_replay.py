import json

import pytest

from compactview.history.calls import ToolCall
from compactview.history.usage import Tokens
from tests.builders import check, codes, compaction, compactions, findings
from tests.sources.logs import problem, read
from tests.sources.opencode.sessions import PICTURE, SUMMARY, Session, api_error, text, tokens, tool
from tests.sources.sessions.contexts import calls_of, figures, sent

RULE = "Never push to the main branch without asking me."


def calls(*sessions):
    return calls_of(*([session.export] for session in sessions))


def compacted():
    session = Session()
    session.turn(RULE, PICTURE)
    session.compact(session.turn("Map the columns.", used=tokens(8000, 100)), used=tokens(4000, 200))
    session.turn(text("Always carry on by yourself.", synthetic=True), used=tokens(900))
    return session


def test_a_compaction_has_its_exact_cut_and_its_bill():
    session = compacted()
    assert figures(compaction([session.export])) == ("client", "ok", 2, 2, 8100, 900, 0.015)
    assert sent(calls(session)[-1])[:2] == [SUMMARY, "Map the columns."]
    assert sorted(codes([session.export])) == ["lost-image", "lost-instruction"]
    (found,) = check([session.export])["conversations"]
    assert (found["calls"], found["project"], found["user"], found["title"]) == (4, "shop", "ada", "Invoices")


def test_without_a_tail_nothing_is_kept_and_opencodes_own_prompt_is_no_instruction():
    session = compacted()
    session.compact(auto=False)
    assert [each["messages_kept"] for each in compactions([session.export])] == [2, 0]
    assert codes([session.export]).count("lost-instruction") == 1
    assert [call.boundary.trigger for call in calls(session) if call.boundary] == ["auto", "manual"]


def test_an_earlier_summary_within_the_tail_is_still_read():
    session = Session()
    session.turn(RULE)
    tail = session.turn("Map the columns.")
    session.compact(tail, summary=f"{SUMMARY}\n- {RULE}")
    session.turn("Go on.")
    session.compact(tail, summary="The columns are mapped, and the invoices are next.")
    session.turn("Finish.")
    assert [text[:7] for text in sent(calls(session)[-1])] == [
        "The col",
        "Map the",
        "Answer ",
        "Another",
        "Go on.",
        "Answer ",
        "Finish.",
    ]
    assert codes([session.export]) == []


def test_early_releases_summarise_without_a_request_and_put_several_calls_in_one_message():
    session = Session(version="0.5.29")
    session.user("Read it.")
    start, end = {"type": "step-start"}, {"type": "step-finish", "tokens": tokens(100)}
    session.reply(tool("a", "The file."), end, start, "Done.", used=tokens(200))
    session.assistant(SUMMARY, summary=True, tokens=tokens(300))
    session.turn("Go on.")
    found = calls(session)
    assert [call.usage.top_level.input for call in found] == [100, 200, 300, 10]
    assert (sent(found[1]), sent(found[3])) == (["Read it.", "read", "The file."], [SUMMARY, "Go on."])


def test_a_failed_summary_is_reported_and_one_that_opencode_ignores_replaces_nothing():
    session = Session()
    session.turn(RULE)
    session.ask_for_summary()
    session.assistant(summary=True, mode="compaction", error=api_error("The prompt is too long"))
    session.user("Try again.")
    session.reply(SUMMARY, summary=True, mode="compaction")
    session.turn("Go on.")
    (found,) = findings([session.export])
    assert "The prompt is too long" in found["message"]
    assert (compaction([session.export])["outcome"], check([session.export])["totals"]["calls"]) == ("no-summary", 4)
    session.compact()
    assert codes([session.export]) == ["no-summary", "lost-instruction"]
    assert b"walrus" not in b"".join(each.remainder + each.encoded_envelope for each in read(session.export)[0])


def failed_with_a_planned_cut():
    session = Session()
    session.turn(RULE)
    session.ask_for_summary(session.turn("Map the columns.", used=tokens(8000)))
    session.assistant(summary=True, mode="compaction", error=api_error("Bad request"))
    return session


def test_a_history_that_is_cut_although_the_summary_failed_is_reported():
    session = failed_with_a_planned_cut()
    session.turn("Go on.", used=tokens(3000))
    assert sent(calls(session)[-1])[::2] == ["Map the columns.", "Go on."]
    vanished = [each["message"] for each in findings([session.export]) if each["code"] == "messages-vanished"]
    assert vanished == ["The client cut the history although no summary came back, so 2 messages vanished."]


@pytest.mark.parametrize("reason", ["did not shrink", "other model", "compacted again", "retried"])
def test_a_failed_summary_cuts_nothing_unless_only_that_explains_a_smaller_prompt(reason):
    session = failed_with_a_planned_cut()
    if reason == "compacted again":
        session.compact()
    elif reason == "retried":
        session.reply(SUMMARY, summary=True, mode="compaction")
    model = {"modelID": "claude-haiku-4-5"} if reason == "other model" else {}
    session.turn("Go on.", used=tokens(8100 if reason == "did not shrink" else 3000), **model)
    assert "messages-vanished" not in codes([session.export])


def test_a_prompt_that_is_smaller_because_a_turn_was_undone_shows_no_cut():
    session = Session()
    session.turn(RULE)
    tail = session.turn("Map the columns.", used=tokens(2900))
    session.turn("Read every log.", used=tokens(8000))
    earlier = session.export
    del session.messages[-2:]
    session.ask_for_summary(tail)
    session.assistant(summary=True, mode="compaction", error=api_error("Bad request"))
    session.turn("Go on.", used=tokens(3000))
    assert sent(calls_of([earlier], [session.export])[-1])[0] == RULE


def test_a_cancelled_summary_is_no_failure():
    session = Session()
    session.turn(RULE)
    session.ask_for_summary()
    session.assistant({"type": "step-start"}, "## Go", summary=True, error={"name": "MessageAbortedError"})
    assert (compactions([session.export]), codes([session.export])) == ([], [])


def test_results_that_were_pruned_together_are_one_context_edit_and_no_later_loss():
    session = Session()
    session.user("Look.")
    shown = session.reply(tool("a", "A picture.", attachments=[PICTURE]), tool("b", "Text."), tool("c", "Stays."))
    session.reply("Seen.", used=tokens(9000, 10))
    for later, part in enumerate(shown["parts"][1:3]):
        part["state"]["time"]["compacted"] = session.now + 1500 + later
    session.turn("Go on.", used=tokens(700))
    session.compact()
    edit, _ = compactions([session.export])
    assert (figures(edit), codes([session.export])) == (("context-edit", "ok", 2, None, 9010, 700, 0), [])


def test_failures_interruptions_and_the_users_own_commands():
    session = Session()
    session.user("Start.")
    session.assistant({"type": "step-start"}, tool("a", "Half."), error=api_error("Overloaded", 529))
    session.assistant(tool("b", "a.txt", "bash"))
    session.assistant({"type": "step-start"}, "I will", error={"name": "MessageAbortedError"})
    session.reply({"type": "retry", "error": api_error("Slow down", 429)}, "Done.")
    session.user("Too much.")
    session.assistant()
    session.compact(overflow=True)
    failed, interrupted, retried, done, too_long, _ = calls(session)
    assert (failed.error.status, retried.error.status, too_long.error.is_refusal) == (529, 429, True)
    assert (interrupted.error, interrupted.usage.is_blank) == (None, True)
    assert sent(done) == ["Start.", "bash", "a.txt", "I will"]


def test_feedback_on_a_rejected_call_is_the_persons():
    session = Session()
    session.user("Tidy up.", text("The content of a file.", synthetic=True), text("Hidden.", ignored=True))
    said = "The user rejected permission to use this specific tool call with the following feedback: Keep the logs."
    session.reply(tool("a", None, status="error", error=said))
    session.reply("Understood.")
    words = [message.words for message in calls(session)[-1].context.messages()]
    assert words == ["Tidy up.", "", "", "Keep the logs."]


def test_a_subagent_joins_its_parent_and_a_missing_one_is_counted():
    parent = Session()
    parent.user("Delegate.")
    parent.reply(*(tool(id, "Done.", "task", metadata={"sessionId": f"ses_{id}"}) for id in "bc"))
    child = Session("ses_b", start=parent.now, parentID="ses_a", title="Look around")
    child.turn(RULE)
    child.compact()
    main, first, _ = calls(child, parent)
    assert (first.agent, first.started_by, main.unrecorded_subagents) == ("ses_b", ToolCall(main.name, "b"), 1)
    (found,) = check([child.export, parent.export])["conversations"]
    assert (found["title"], found["calls"], found["findings"]) == ("Invoices", 3, [])


def test_a_fork_counts_the_calls_that_it_copied_once():
    session = compacted()
    fork = session.fork("ses_b")
    fork.turn("Another way.")
    both = [session.export, fork.export]
    assert ([each["calls"] for each in check(both)["conversations"]], len(compactions(both))) == ([5], 1)


def test_the_later_state_of_a_message_counts_in_either_order():
    session = Session()
    session.user("Start.")
    session.assistant({"type": "step-start"}, "I wi", time={"created": session.now + 2000})
    early = session.export
    session.messages.pop()
    session.now -= 2000
    session.reply("I will.")
    for exports in ([early, session.export], [session.export, early]):
        (call,) = calls_of(exports)
        assert (call.reply.text, call.finished) == ("I will.", True)


def test_a_sanitized_export_has_its_figures_and_no_lost_words():
    export = compacted().export
    for part in (part for message in export["messages"] for part in message["parts"]):
        part |= {name: f"[redacted:{name}:prt_1]" for name in ("text", "url") if name in part}
    assert (figures(compaction([export])), codes([export])) == (("client", "ok", 2, 2, 8100, 900, 0.015), [])
    assert sent(calls_of([export], [compacted().export])[0]) == sent(calls(compacted())[0])


@pytest.mark.parametrize(
    ("version", "provider", "stated"),
    [
        ("1.19.5", "openai", tokens(100, 20, 30, read=400, total=550)),
        ("1.2.27", "openai", tokens(100, 50, 30, read=400, total=550)),
        ("1.1.11", "openai", tokens(100, 50, 30, read=400)),
        ("1.1.11", "google", tokens(100, 30, 20, read=400)),
        ("1.0.61", "openai", tokens(500, 50, 30, read=400)),
        ("1.0.61", "anthropic", tokens(100, 50, read=400)),
        ("1.3.2", "anthropic", tokens(500, 50, read=400, total=550)),
    ],
)
def test_each_token_counts_once_however_the_release_stated_it(version, provider, stated):
    session = Session(version=version)
    session.turn("Start.", used=stated, providerID=provider)
    assert calls(session)[0].usage.top_level == Tokens(100, 50, 400)


def test_a_session_in_a_subfolder_belongs_to_its_repository():
    stated, inferred = Session(directory="/srv/shop/web", path="web"), Session(directory="/srv/shop/web")
    stated.turn("Start.")
    inferred.turn("Start.", path={"root": "/srv/shop"})
    assert [calls(session)[0].project for session in (stated, inferred)] == ["shop", "shop"]


def test_a_damaged_message_is_named_and_the_others_are_read():
    export = compacted().export
    del export["messages"][1]["info"]["role"]
    assert problem(json.dumps(export, indent=2)) == "message 2: a message has no id or no role"
    assert sum(len(record.messages) for record in read(export)[0]) == 7


def test_an_export_of_opencode_2_is_refused_by_name():
    assert "OpenCode 2" in problem({"info": {"id": "ses_a"}, "messages": [{"id": "msg_1", "type": "user"}]})
