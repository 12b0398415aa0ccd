"""A running conversation is analysed from where it changed, with the same result as a first analysis."""

import sys
from collections import Counter

import pytest
from django.db import connection

from compactview.store import models
from compactview.store.derive import pending
from compactview.store.derive.pending import Analyst
from tests.analysis.scripts import play
from tests.builders import Client, archive, usage
from tests.store.tables import derived_rows
from tests.transcripts import Session

pytestmark = pytest.mark.django_db

# A call adds to the savings of as many earlier summaries as fit the context window, so the sizes have to be realistic.
FULL = usage(400_000)


def exchange_log(compactions):
    """Returns the lines so far, and the next one."""
    client = Client()
    for _ in range(compactions):
        client.talk(7).turn(used=FULL)
        client.swap(client.compact())
    return client.talk(4).records[:], client.turn()


def transcript(compactions):
    session = Session()
    for number in range(compactions):
        session.talk(7).turn("More?", used=FULL)
        session.compact(f"Summary {number}")
    session.talk(4).say("And now?")
    return session.lines[:], session.reply()


def transcript_in_the_middle_of_a_reply(compactions):
    lines, last = transcript(compactions)
    rest = last["message"] | {"content": [{"type": "text", "text": "And more."}]}
    return [*lines, last], last | {"uuid": f"{last['uuid']}-2", "parentUuid": last["uuid"], "message": rest}


def work_of_appending(lines, line):
    """Counts the queries, the rows sent to the database and the function calls, built-in ones included."""
    analyst, counts = Analyst(keep_live=True), Counter()
    archive(lines)
    analyst.work()

    def count_query(execute, sql, parameters, many, context):
        counts.update(queries=1, rows=len(parameters) if many else 0)
        return execute(sql, parameters, many, context)

    def count_call(frame, event, argument):
        counts["function calls"] += event in ("call", "c_call")

    with connection.execute_wrapper(count_query):
        sys.setprofile(count_call)
        try:
            archive([line])
            analyst.work()
        finally:
            sys.setprofile(None)
    assert not pending.stale().exists()
    return counts


@pytest.mark.parametrize("session", [exchange_log, transcript, transcript_in_the_middle_of_a_reply])
def test_an_append_costs_a_session_ten_times_as_long_about_the_same(session):
    short, long = work_of_appending(*session(3)), work_of_appending(*session(35))
    assert long["queries"] <= short["queries"]
    assert 0 < long["rows"] <= short["rows"]
    assert long["function calls"] < 1.5 * short["function calls"]


def all_rows():
    payoffs = models.Payoff.objects.order_by("pk").values()
    passages = models.Passage.objects.order_by("conversation", "start").values_list("start", "voices", "lines")
    return derived_rows(), list(payoffs), [(start, voices, bytes(lines)) for start, voices, lines in passages]


def busy_transcript():
    """A subagent works while the session goes on, and its lines arrive late."""
    session = Session().talk(1)
    agent = session.subagent("a1").talk(2)
    session.say("Read both.")
    for tool in ("t1", "t2"):
        session.call_tool(tool, id="msg_both", file_path=tool)
    for tool in ("t1", "t2"):
        session.result(tool)
    session.compact()
    session.talk(2)
    return session.lines[:-2] + agent.lines + session.lines[-2:]


def busy_log():
    return play([["image", "swap", "threshold"], ["no summary"]])


def log_with_late_lines():
    lines = busy_log()
    return lines[1::2] + lines[::2]


@pytest.mark.parametrize("lines", [busy_transcript, busy_log, log_with_late_lines])
def test_line_by_line_gives_the_rows_of_a_first_analysis(lines):
    analyst = Analyst(keep_live=True)
    for line in lines():
        archive([line])
        while analyst.work():
            pass
    assert not models.RecordGroup.objects.exclude(failure="").exists()
    appended = all_rows()
    pending.analyse_again(models.RecordGroup.objects.all())
    Analyst().settle()
    assert appended == all_rows()
