import pytest

from compactview.history.messages import MID_TURN, VOICE_KEY, Message
from compactview.history.typed import Typed

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
SAID = f"{REJECTED} To tell you how to proceed, the user said:\n"
GO_ON = ". You can now continue with the user's answers in mind."


def result(text, **fields):
    block = {"type": "tool_result", "tool_use_id": "t1", "content": text, **fields}
    return Message({"role": "user", "content": [block]})


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (f"{SAID}use a queue\nnot a list", [("rejection", "use a queue\nnot a list", "")]),
        (f"{SAID}no\n\n<system-reminder>Be brief</system-reminder>", [("rejection", "no", "")]),
        (f"{REJECTED} STOP what you are doing and wait for the user to tell you how to proceed.", []),
        (f"log.txt:3: {SAID}no", []),
        (
            f'User has answered your questions: "Which port?"="8080", "Call it "shop"?"="No, "store""{GO_ON}',
            [("answer", "8080", "Which port?"), ("answer", 'No, "store"', 'Call it "shop"?')],
        ),
        (
            f'Your questions have been answered: "Layout?"="Grid" selected preview:\n[][] user notes: but wider{GO_ON}',
            [("answer", "Grid\nbut wider", "Layout?")],
        ),
        (
            [{"type": "text", "text": "User responses:\n1. Postgres\n2. Only on Fridays"}],
            [("answer", "Postgres", ""), ("answer", "Only on Fridays", "")],
        ),
        (
            f'{SAID}The user wants to clarify these questions.\n- "Port?"\n  Answer: 80\n- "Host?"\n  (No answer)',
            [("answer", "80", "Port?")],
        ),
        (
            "ok\n\n<system-reminder>\nThe user sent a new message while you were working:\nskip the docs\n\n"
            "IMPORTANT: After completing your current task, answer it.\n</system-reminder>",
            [("mid-turn", "skip the docs", "")],
        ),
    ],
)
def test_a_persons_words_in_a_tool_result(text, typed):
    message = result(text)
    assert [part[:3] for part in message.typed] == typed
    assert message.words == "\n\n".join(words for _, words, _ in typed)


def test_a_rejection_names_its_call():
    assert result(f"{SAID}later").typed == (Typed("rejection", "later", tool_use_id="t1"),)
    assert result(REJECTED).rejected_calls == result("No such file", is_error=True).failed_calls == {"t1"}
    assert not result("Saved").failed_calls


@pytest.mark.parametrize(("mark", "kinds"), [(None, ["turn"]), (MID_TURN, ["mid-turn"]), ("notice", [])])
def test_the_formats_mark_decides_the_kind(mark, kinds):
    message = Message({"role": "user", "content": "Keep it small"} | ({VOICE_KEY: mark} if mark else {}))
    assert [part.kind for part in message.typed] == kinds
