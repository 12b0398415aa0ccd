import csv
import io
import json

import pytest

from tests.builders import Client, log


def test_it_prints_the_ledger_in_every_format(command):
    web, other = Client(user="oncall", tags={"team": "web"}).talk(4), Client(user="editor").talk(2)
    command("import", "-", stdin=log(web.records + other.records).decode())
    assert command("costs", "--month", "2026-06", "--by", "user").stdout.splitlines()[:6] == [
        "Costs, June 2026, at list prices, with days in UTC.",
        "",
        "User    Calls  Replies  Summaries  Failed summaries  Cache rebuilds  Total",
        "oncall      4    $0.02          -                 -               -  $0.02",
        "editor      2    $0.01          -                 -               -  $0.01",
        "Total       6    $0.03          -                 -               -  $0.03",
    ]
    rows = csv.DictReader(
        io.StringIO(command("costs", "--tag", "team=web", "--by", "iteration", "--format", "csv").stdout)
    )
    assert [row["cost_usd"] for row in rows] == ["0.004500000"] * 4
    may = json.loads(command("costs", "--month", "2026-05", "--zone", "Pacific/Honolulu", "--format", "json").stdout)
    assert may["totals"]["calls"] == 6
    assert "user <b>editor</b>" in command("costs", "--user", "editor", "--format", "html").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--month June", "YYYY-MM"),
        ("--month last --since 2026-06-01", "cannot be combined"),
        ("--since 2026-06-02 --until 2026-06-01", "is after"),
        ("--until 9999-12-31", "must lie between"),
        ("--zone Mars/Base", "No time zone"),
        ("--tag team", "NAME=VALUE"),
    ],
)
def test_a_wrong_filter_is_refused(command, arguments, words):
    assert words in command("costs", *arguments.split(), status=2).stderr
