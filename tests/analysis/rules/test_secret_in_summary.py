import json

from tests.analysis.test_secrets import KEYS
from tests.builders import Client, check, codes, system

TOKEN = KEYS["a GitHub token"]


def summarised(*summaries):
    client = Client()
    client.turn(f"Push with {TOKEN}")
    for summary in summaries:
        client.talk(4).swap(client.compact(summary=summary))
    return client.talk(1).records


def secrets_found(records):
    return [f for f in check(records)["conversations"][0]["findings"] if f["code"] == "secret-in-summary"]


def test_it_names_the_kind_and_never_the_secret():
    (finding,) = secrets_found(summarised(f"The token is {TOKEN}."))

    assert (finding["severity"], finding["message"]) == ("warning", "The summary holds what looks like a GitHub token.")
    assert TOKEN[4:12] not in json.dumps(finding)


def test_a_secret_that_is_handed_on_gives_one_finding():
    (finding,) = secrets_found(summarised(f"Push with {TOKEN}", f"Still pushing with {TOKEN}"))

    assert finding["message"].endswith("It happened 1 more time.")


def test_it_stays_silent_when_the_summary_leaves_the_secret_out():
    assert "secret-in-summary" not in codes(summarised("The user gave a token (ghp_…) for pushing."))


def test_no_other_finding_quotes_a_secret_either():
    client = Client().talk(1)
    client.messages.append(system(f"Push with {TOKEN}"))
    client.talk(1).swap(client.compact(summary=f"The other token is {KEYS['a GitLab token']}."))

    report = json.dumps(check(client.talk(1).records))

    assert "Push with [masked]" in report
    assert TOKEN not in report
    assert KEYS["a GitLab token"] not in report
