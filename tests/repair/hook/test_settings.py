"""`hook install` and `hook uninstall`, always in a scratch home."""

import codecs
import json
import shlex
import sys

import pytest

OTHERS = {
    "env": {"GREETING": "Grüß dich"},
    "hooks": {
        "SessionStart": [
            {"matcher": "compact", "hooks": [{"type": "command", "command": "notes/compactview-log hook"}]}
        ],
        "Stop": [],
    },
}


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder := tmp_path / "my config"))
    folder.mkdir()
    return folder / "settings.json"


def commands(path):
    groups = json.loads(path.read_bytes())["hooks"]["SessionStart"]
    return [shlex.split(entry["command"]) for group in groups for entry in group["hooks"]]


def test_both_say_what_they_change_and_can_be_repeated(command, path):
    assert f"Added a SessionStart hook to {path}" in command("hook", "install").stdout
    assert "Nothing was changed" in command("hook", "install").stdout
    assert commands(path) == [[sys.executable, "-P", "-m", "compactview", "hook"]]
    assert f"Removed the hook from {path}" in command("hook", "uninstall").stdout
    assert "Nothing was changed" in command("hook", "uninstall").stdout
    assert (path.read_text(), list(path.parent.iterdir())) == ("{}\n", [path])


@pytest.mark.parametrize(("mark", "indent", "newline"), [(b"", 2, "\n"), (codecs.BOM_UTF8, "\t", "\r\n")])
def test_everything_else_stays_byte_for_byte(command, path, mark, indent, newline):
    original = mark + f"{json.dumps(OTHERS, indent=indent, ensure_ascii=False)}\n".replace("\n", newline).encode()
    path.write_bytes(original)
    command("hook", "install")
    assert len(commands(path)) == 2
    command("hook", "uninstall")
    assert path.read_bytes() == original


def test_a_link_and_the_files_mode_are_kept(command, path, tmp_path):
    (target := tmp_path / "dotfile.json").write_text("{}")
    target.chmod(0o640)
    path.symlink_to(target)
    command("hook", "install")
    assert (path.is_symlink(), target.stat().st_mode & 0o777, len(commands(target))) == (True, 0o640, 1)


def test_another_installation_replaces_the_entry_whatever_its_path(command, path, monkeypatch):
    command("hook", "install")
    monkeypatch.setattr(sys, "executable", "/opt/Ada's tools/python")
    command("hook", "install")
    assert [words[0] for words in commands(path)] == ["/opt/Ada's tools/python"]


@pytest.mark.parametrize("action", ["install", "uninstall"])
@pytest.mark.parametrize(
    "data", [b"{,}", b"[]", b'{"hooks": []}', b'{"hooks": {"SessionStart": {}}}', b"\xff\xfe{\0}\0"]
)
def test_a_file_that_cannot_be_parsed_is_refused(command, path, action, data):
    path.write_bytes(data)
    assert f"{path} was left as it is, because it" in command("hook", action, status=2).stderr
    assert path.read_bytes() == data


def test_the_default_is_in_the_home_folder(command, tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    command("hook", "uninstall")
    assert not (tmp_path / "home").exists()
    command("hook", "install")
    assert len(commands(tmp_path / "home/.claude/settings.json")) == 1


def test_a_project_gets_it_in_its_unshared_settings(command, path):
    command("hook", "install", "--project")
    assert (len(commands(command.folder / ".claude/settings.local.json")), path.exists()) == (1, False)
    assert "Removed" in command("hook", "uninstall", "--project", str(command.folder)).stdout
