import json

import pytest

from tests.cli.running import call, failed_compaction, prompt


def test_a_clean_log_prints_its_counts_and_cost(command):
    assert command("check", "-", stdin=call()).stdout.splitlines() == [
        "1 call, 1 conversation, 0 compactions, 0 findings.",
        "Cost at list prices: $0.0045.",
    ]


@pytest.mark.parametrize(("options", "status"), [((), 0), (("--fail-on", "warning"), 1)])
def test_a_warning_is_printed_with_its_place_and_fails_only_on_request(command, options, status):
    output = command("check", command.write("a.jsonl", call() + failed_compaction()), *options, status=status).stdout
    assert output.startswith("a.jsonl:2: warning no-summary: ")
    assert "\n    fix: Raise max_tokens" in output


def test_ignored_codes_are_neither_printed_nor_failed_on(command):
    log = command.write("a.jsonl", call() + failed_compaction())
    output = command("check", log, "--fail-on", "warning", "--ignore", "lost-image, no-summary").stdout
    assert output.startswith("2 calls")
    assert "0 findings" in output


def test_an_unknown_code_cannot_be_ignored(command):
    result = command("check", "-", "--ignore", "no-sumary", stdin=call(), status=2)
    assert "no finding has the code no-sumary" in result.stderr


def test_a_bad_line_goes_to_standard_error_and_leaves_the_json_whole(command):
    result = command("check", "--json", command.write("a.jsonl", call("a") + '{"request": oops}\n' + call("b")))
    report = json.loads(result.stdout)
    assert report["totals"]["calls"] == 2
    assert [(problem["file"], problem["line"]) for problem in report["problems"]] == [("a.jsonl", 2)]
    assert result.stderr.startswith("a.jsonl:2: ")


def test_a_folder_is_read_to_any_depth_without_its_hidden_and_foreign_files(command):
    for name, text in {"a.jsonl": call("a"), "x/y/b.log": call("b"), ".c": call("c"), "notes.txt": "Hello"}.items():
        command.write(f"logs/{name}", text)
    report = command.json("check", "logs")
    assert (report["totals"]["calls"], report["problems"]) == (2, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Missing argument"),
        (("absent.jsonl",), "does not exist"),
        (("logs/notes.txt",), "Accepted, plain or gzipped"),
        (("logs",), "files in a folder that are no logs"),
        (("-",), "no Messages call"),
    ],
)
def test_nothing_readable_exits_with_2_and_names_the_cause(command, arguments, cause):
    command.write("logs/notes.txt", "Hello")
    result = command("check", "--json", *arguments, status=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_an_unpriced_call_is_never_free(command):
    unpriced = call("other", model="a-model-of-our-own")
    assert "unknown; 1 call without a price" in command("check", "-", stdin=unpriced).stdout
    assert "at least $0.0045; 1 call without a price" in command("check", "-", stdin=unpriced + call()).stdout


def test_check_neither_imports_django_nor_creates_a_store(cli):
    cli.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    lines = cli("check", "-", stdin=failed_compaction()).stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "compactview" in packages
    assert "django" not in packages
    assert not cli.home.exists()


def test_the_estimate_for_unrecorded_summaries_stands_apart_from_recorded_cost(command):
    reply = json.loads(call())["response"]
    boundary = {"subtype": "compact_boundary", "compactMetadata": {"trigger": "auto", "preTokens": 1000}}
    lines = [
        prompt("a"),
        prompt("b", type="assistant", parentUuid="a", message=reply),
        prompt("c", type="system", logicalParentUuid="b", **boundary),
        prompt("d", parentUuid="c", isCompactSummary=True),
    ]
    last = command("check", command.write("a.jsonl", "".join(lines))).stdout.splitlines()[-1]
    assert last.startswith(
        "Cost at list prices: $0.0045. Not included: 1 unrecorded summary call, estimated at $0.0031"
    )
    assert last.endswith("($0.0004 with a warm cache, $0.0038 with a cold one).")
