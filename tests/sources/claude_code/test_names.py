import pytest

from tests.builders import check, store
from tests.transcripts import Session


def listed(lines):
    (conversation,) = check(lines)["conversations"]
    return conversation


def title_line(session, kind, **fields):
    session.lines.append({"type": kind, "sessionId": session.fields["sessionId"], **fields})


def test_a_persons_title_overrules_the_clients_and_the_latest_holds():
    session = Session().talk(1)
    title_line(session, "summary", summary="Summed up", leafUuid=session.tip)
    assert listed(session.lines)["title"] == "Summed up"
    title_line(session, "ai-title", aiTitle="Guessed")
    assert listed(session.lines)["title"] == "Guessed"
    title_line(session, "custom-title", customTitle="Named")
    title_line(session, "custom-title", customTitle="Again named")
    title_line(session, "ai-title", aiTitle="Guessed again")
    assert listed(session.lines)["title"] == "Again named"


def test_the_summary_of_another_session_is_no_title():
    session = Session()
    session.turn("Round the tax")
    assert (
        listed([{"type": "summary", "summary": "Other", "leafUuid": "x"}, *session.lines])["title"] == "Round the tax"
    )


@pytest.mark.parametrize(
    "empty", ["Y", "=", "@src/", "ok, go ahead", "let's start", "2.", "/review", "Implement the following plan"]
)
def test_a_prompt_that_says_nothing_is_passed_over(empty):
    session = Session()
    session.turn(empty)
    session.turn("Round the tax")
    assert listed(session.lines)["title"] == "Round the tax"


def test_a_plan_is_known_by_its_heading():
    session = Session()
    session.turn("Implement the following plan:\n\n# Plan: Round the tax\n\nFirst read the code.")
    assert listed(session.lines)["title"] == "Round the tax"


def test_the_report_masks_a_title(db):
    session = Session().talk(1)
    title_line(session, "custom-title", customTitle=f"Rotate sk-ant-api03-{'Ab3x' * 20}")
    (stored,) = store(session.lines)["conversations"]
    assert stored == listed(session.lines)
    assert (stored["title"][:6], "Ab3xAb3x" in stored["title"], stored["user"]) == ("Rotate", False, "dev")


def test_saved_output_shows_the_home_folder_from_another_drive():
    session = Session(cwd=r"D:\shop").talk(1)
    assert listed(session.lines)["user"] is None
    session.result("t1", toolUseResult={"persistedOutputPath": r"C:\Users\dev\.claude\out.txt"})
    assert listed(session.lines)["user"] == "dev"


@pytest.mark.parametrize(("branch", "project"), [("main", "shop"), ("HEAD", "server")])
def test_a_folder_above_on_the_same_branch_is_the_repository(branch, project):
    session = Session(cwd="/home/dev/shop/server", gitBranch=branch).talk(1)
    session.turn("And above?", cwd="/home/dev/shop")
    assert listed(session.lines)["project"] == project


def test_the_client_says_whose_worktree_a_folder_is():
    session = Session(cwd="/home/dev/fix-tax").talk(1)
    state = {"originalCwd": "/home/dev/shop", "worktreePath": "/home/dev/fix-tax"}
    title_line(session, "worktree-state", worktreeSession=state)
    assert listed(session.lines)["project"] == "shop"
