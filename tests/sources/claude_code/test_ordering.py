from itertools import permutations

import pytest

from tests.sources.claude_code.test_builder import Follower
from tests.transcripts import Session, calls, outline


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_parent_written_after_its_child_is_no_gap(order):
    session = Session().talk(1)
    late = [session.say("Q2"), session.add("progress"), session.reply("A2")]
    session.turn("Q3")
    lines = [*session.lines[:2], *(late[index] for index in order), *session.lines[5:]]
    last = calls(lines)[-1]
    assert (outline(last), last.complete) == (["Q1", "Re Q1", "Q2", "A2", "Q3"], True)
    follower = Follower()
    for line in lines:
        follower.append("main.jsonl", [line])
        follower.assert_agrees()


def test_lines_that_name_each_other_as_parents_are_still_read():
    session = Session().talk(1)
    session.lines[0]["parentUuid"] = session.lines[1]["uuid"]
    assert [call.reply.text for call in calls(session.lines)] == ["Re Q1"]
