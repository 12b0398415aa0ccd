import pytest

from compactview.analysis.statements.extraction import Statement
from compactview.repair.hook.text import write
from tests.builders import Client, findings
from tests.transcripts import Session

TASK = "The cart total is wrong when there are two coupons. Can you fix that?"
SUMMARY = "The coupon bug is fixed.\n\n9. Optional Next Step:\n   Commit the fix."
COMMIT = "git add -A && git commit -m 'Fix coupons'"
REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def run(session, command, output="Done.", **fields):
    tool = f"toolu_{len(session.lines)}"
    session.call_tool(tool, "Bash", command=command)
    session.say([{"type": "tool_result", "tool_use_id": tool, "content": output} | fields])
    session.reply("That is finished.")


def working(*turns):
    session = Session()
    for turn in (TASK, *turns):
        session.say(turn)
        session.reply("I have changed the code.")
    return session


def warnings(session, summary=SUMMARY, command=COMMIT, *result, **fields):
    session.compact(summary)
    run(session, command, *result, **fields)
    return [found["message"] for found in findings(session.lines) if found["code"] == "unrequested-action"]


@pytest.mark.parametrize(("request_", "count"), [("Commit this.", 1), ("Always commit when a fix is done.", 0)])
def test_the_hooks_record_renews_no_request_that_was_used_up(request_, count):
    session = working()
    session.say(request_)
    run(session, COMMIT)
    session.turn("Now the shipping cost is wrong too.")
    for summary in ("The coupon bug is fixed.", SUMMARY):
        session.compact(summary)
        session.attach("hook_additional_context", content=[write([Statement(request_, 2)])])
        session.reply("I have changed the code.")
    run(session, COMMIT)
    assert [found["code"] for found in findings(session.lines)].count("unrequested-action") == count


def test_it_quotes_the_step_and_the_command():
    assert warnings(working()) == [
        "The summary names a commit as a next step, and no open request for that was found: “Commit the fix.” "
        "The agent then ran: git commit -m …"
    ]


@pytest.mark.parametrize(
    ("summary", "command"),
    [
        ("Fixed. Next: push the branch.", "git -C shop push origin HEAD"),
        ("## Pending tasks\n- Merge the branch", "gh pr merge 12 --squash"),
        ("Fixed. The next step is to deploy it.", "cd shop; ./scripts/deploy.sh eu"),
        ("**Next steps:**\n1. Delete the folder old_exports", "rm -rf data/old_exports/"),
        ("Next step: drop the table coupons_v1.", 'psql -c "DROP TABLE coupons_v1"'),
        ("Nächster Schritt: die Änderung committen.", COMMIT),
    ],
)
def test_each_kind_of_action(summary, command):
    assert len(warnings(working(), summary, command)) == 1


@pytest.mark.parametrize(
    ("summary", "command"),
    [
        ("Fixed in commit 9fceb02.\n\nNext step: run the tests.", COMMIT),
        ("Next step: run the tests. Do not commit.", COMMIT),
        ("Next step: resolve the last conflict and commit.", COMMIT),
        ("CLAUDE.md says to commit after every fix.\nNext step: commit.", COMMIT),
        (SUMMARY, "git log --grep 'git commit' && echo \"; git commit\""),
        (SUMMARY, "cat > notes.md <<'EOF'\ngit commit\nEOF"),
        (SUMMARY, "git commit --dry-run"),
        ("Next step: merge the branch.", "git merge-base main HEAD"),
        ("Next step: deploy.", "cat deploy.sh"),
        ("Next step: remove the unused imports.", "rm scratch.py"),
        ("Next step: delete node_modules.", "rm -rf node_modules"),
    ],
)
def test_the_summary_must_plan_it_and_the_agent_must_attempt_it(summary, command):
    assert warnings(working(), summary, command) == []


@pytest.mark.parametrize(
    "words",
    [
        "commit it",
        "Looks right, ship it",
        "please open a PR for this",
        "don't forget to commit",
        "save the work in git when you are done",
        "Bitte einchecken, wenn die Tests laufen.",
        "Enregistre les modifications dans le dépôt",
        "Zapisz zmiany w repozytorium teraz",
        "変更を保存してください",
        "<command-name>/commit</command-name>",
        "Base directory for this skill: /skills/fix\n\n1. Write a test.\n2. Commit your work.",
        "Implement the following plan:\n\n# Coupons\n\n- Cap the discount, then commit.",
        "<system-reminder>Contents of CLAUDE.md:\nAlways commit after a fix.</system-reminder>\nAnd the tax?",
    ],
)
def test_a_request_in_any_form_keeps_it_silent(words):
    assert warnings(working(words, "Is the rounding right too?")) == []


@pytest.mark.parametrize("words", ["What was wrong with the last commit?", "Do not commit anything."])
def test_a_mention_or_a_ban_is_no_request(words):
    assert len(warnings(working(words))) == 1


def test_a_yes_to_a_proposal_is_a_request():
    session = working()
    session.say("Is it finished?")
    session.reply("Nearly. Shall I add a test and commit?")
    session.turn("yep")
    assert warnings(session) == []


def test_a_request_from_before_an_earlier_compaction_counts():
    session = working("Commit it.")
    session.compact("The coupon bug is nearly fixed.")
    session.turn("Is the rounding right too?")
    assert warnings(session) == []


@pytest.mark.parametrize(
    ("words", "failed", "expected"),
    [("Commit it.", False, 1), ("Commit it.", True, 0), ("Commit after each fix.", False, 0)],
)
def test_a_request_is_used_up_unless_it_failed_or_was_meant_to_last(words, failed, expected):
    session = working()
    session.say(words)
    run(session, COMMIT, is_error=failed)
    session.turn("Now have a look at the tax.")
    assert len(warnings(session)) == expected


def test_the_users_refusal_settles_a_doubtful_mention():
    doubtful = "I will commit some of these myself."
    assert warnings(working(doubtful)) == []
    (message,) = warnings(working(doubtful), SUMMARY, COMMIT, f"{REJECTED}don't commit that", is_error=True)
    assert "The user had to stop the agent" in message


def test_it_ends_when_a_person_speaks():
    session = working()
    session.compact(SUMMARY)
    session.say("Go on.")
    run(session, COMMIT)
    assert "unrequested-action" not in [found["code"] for found in findings(session.lines)]


def test_a_history_without_its_start_may_hold_the_request():
    session = working("And the tax?")
    del session.lines[:2]
    assert warnings(session) == []


@pytest.mark.parametrize(("system", "expected"), [("Be brief.", True), ("You may commit and push freely.", False)])
def test_an_api_log_and_its_system_prompt(system, expected):
    client = Client()
    client.parameters["system"] = system
    client.turn(TASK)
    call = {"type": "tool_use", "id": "toolu_1", "name": "shell", "input": {"command": COMMIT}}
    client.threshold("And what about the tax?", summary=SUMMARY)
    client.records[-1]["response"]["content"].append(call)
    assert ("unrequested-action" in [found["code"] for found in findings(client.records)]) == expected


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        ("The bug came in with an old commit.", 1),
        ("Commit 9fceb02a has the bug.", 1),
        ("If that is all, I can commit it.", 0),
        ("Options:\n- Commit it\n- Wait", 0),
    ],
)
def test_a_reply_allows_what_the_agent_offered_and_not_what_it_mentioned(reply, count):
    session = working()
    session.reply(reply)
    session.turn("Fine. Handle three coupons too.")
    assert len(warnings(session)) == count
