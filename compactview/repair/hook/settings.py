"""Adds the hook to a settings file of Claude Code, or removes it, and leaves everything else in the file as it is."""

import codecs
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from compactview.history.values import Json, as_dict, as_dicts, as_text
from compactview.repair.hook import EVENT, SOURCE

TIMEOUT_SECONDS = 15
# The command as any installation writes it, or as a person would.
_OUR_COMMAND = re.compile(r"""(?:^|[\s/\\"'])compactview(?:\.exe)?["']?\s+hook\s*$""")


class BadSettings(ValueError):
    """The file cannot be changed safely. The message names the cause."""


def user_settings() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser() / "settings.json"


def project_settings(folder: Path) -> Path:
    """The command holds a path on this machine, so it belongs in the file that a team does not share."""
    return folder / ".claude" / "settings.local.json"


def hook_command() -> str:
    """Names this Python by its path. Without -P, modules in the project that the agent works on would be imported."""
    return shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "compactview", "hook"])


class SettingsFile:
    """Raises `BadSettings` for a file that it cannot parse, and `OSError` for one that it cannot read or write."""

    def __init__(self, path: Path) -> None:
        # Dotfiles are often links into a repository, and must stay so.
        self._path = Path(os.path.realpath(path))
        self._original = self._path.read_bytes() if self._path.exists() else b""
        self._settings = _parsed(self._original)

    @property
    def disables_hooks(self) -> bool:
        return self._settings.get("disableAllHooks") is True

    def install(self, command: str) -> bool:
        """Returns whether the file had to be changed. An entry of another installation is replaced."""
        found = self._entries()
        if [(group.get("matcher"), entry["command"]) for group, entry in found] == [(SOURCE, command)]:
            return False
        self._remove(found)
        group = {"matcher": SOURCE, "hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
        self._settings.setdefault("hooks", {}).setdefault(EVENT, []).append(group)
        self._save()
        return True

    def uninstall(self) -> bool:
        """Returns whether the hook was there."""
        if not (found := self._entries()):
            return False
        self._remove(found)
        if not self._settings["hooks"][EVENT]:
            del self._settings["hooks"][EVENT]
        if not self._settings["hooks"]:
            del self._settings["hooks"]
        self._save()
        return True

    def _entries(self) -> list[tuple[Json, Json]]:
        """Returns each of our entries with the group that holds it."""
        return [
            (group, entry)
            for group in as_dicts(as_dict(self._settings.get("hooks")).get(EVENT))
            for entry in as_dicts(group.get("hooks"))
            if _OUR_COMMAND.search(as_text(entry.get("command")))
        ]

    def _remove(self, found: list[tuple[Json, Json]]) -> None:
        for group, entry in found:
            group["hooks"].remove(entry)
            if not group["hooks"]:
                self._settings["hooks"][EVENT].remove(group)

    def _save(self) -> None:
        """Replaces the file in one step, since a running client reads it again whenever it changes."""
        if self._path.exists() and not os.access(self._path, os.W_OK):
            raise BadSettings("it is read-only")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path.parent, prefix=".compactview-") as folder:
            new = Path(folder) / self._path.name
            with new.open("wb") as file:
                file.write(self._serialised())
                file.flush()
                os.fsync(file.fileno())
            if self._path.exists():
                shutil.copymode(self._path, new)
            new.replace(self._path)

    def _serialised(self) -> bytes:
        """Keeps the file's indentation, line ends and byte order mark, so that a diff shows only the hook."""
        indent = re.search(rb'\n([ \t]+)"', self._original)
        text = json.dumps(self._settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
        mark = codecs.BOM_UTF8 if self._original.startswith(codecs.BOM_UTF8) else b""
        return mark + text.replace("\n", "\r\n" if b"\r\n" in self._original else "\n").encode(
            errors="backslashreplace"
        )


def _parsed(data: bytes) -> Json:
    try:
        text = data.decode("utf-8-sig")
        settings = json.loads(text) if text.strip() else {}
    except UnicodeError:
        raise BadSettings("it is not in UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BadSettings(f"it is not valid JSON ({error})") from None
    if not isinstance(settings, dict):
        raise BadSettings("it does not hold a JSON object")
    if not isinstance(hooks := settings.get("hooks", {}), dict):
        raise BadSettings('its "hooks" is not an object')
    if not isinstance(hooks.get(EVENT, []), list):
        raise BadSettings(f'its "{EVENT}" hooks are not a list')
    return settings
