import os

from tests.cli.running import call, failed_compaction


def test_a_first_import_creates_the_store_and_reports_what_check_does(cli):
    cli.write("logs/a.jsonl", call() + "{oops}\n" + failed_compaction())
    cli.write("logs/notes.txt", "Hello")
    result = cli("import", "logs")
    assert result.stdout == ""
    assert result.stderr.startswith("logs/a.jsonl:2: ")
    assert result.stderr.endswith("2 new calls, 0 already known; passed over 1 file of other kinds.\n")
    assert cli.json("report") == cli.json("check", "logs")
    assert cli("report").stderr.startswith("logs/a.jsonl:2: ")


def test_importing_again_adds_only_what_is_new(command):
    command("import", command.write("a.jsonl", call("a")))
    assert "0 new calls, 1 already known" in command("import", "a.jsonl").stderr
    assert "1 new call, 1 already known" in command("import", "-", stdin=call("a") + call("b")).stderr


def test_the_project_option_overrides_the_log_even_with_undecodable_bytes(command):
    name = os.fsdecode(b"caf\xe9")
    command("import", command.write("a.jsonl", call()), "--project", name, "--user", name)
    assert [conversation["project"] for conversation in command.json("report")["conversations"]] == ["caf\ufffd"]


def test_a_file_that_is_no_log_exits_with_2(command):
    assert "Accepted" in command("import", command.write("notes.txt", "Hello"), status=2).stderr
