"""What a working directory tells: the repository that it belongs to, and whose machine it is on.

Paths come from other machines, so they are only ever read as text.
"""

import re

_SEPARATOR = re.compile(r"[/\\]+")
# The start of a path on Linux, macOS or Windows, and Windows as WSL, Cygwin and Git Bash see it.
_HOME = re.compile(
    r"(?:(?:[a-z]:|(?:/mnt|/cygdrive)?/[a-z]|/var|/usr|/export|[/\\]{2}wsl[^/\\]*[/\\][^/\\]+)?[/\\]+(?:users|home)"
    r"[/\\]+(?!(?:shared|public)(?![^/\\]))|/(?=root(?![^/])))([^/\\]+)",
    re.IGNORECASE,
)
_WORKTREES = re.compile(r"(?:(?P<prefix>.*?)(?:[-._]|__))?worktrees?|\.trees|\.conductor", re.IGNORECASE)
# Folders that hold many repositories, and so are not one themselves.
_COLLECTIONS = frozenset(
    {"code", "dev", "development", "documents", "git", "github", "projects", "repos", "repositories", "src", "tmp"}
    | {"work", "workspace", "workspaces"}
)
# These tools keep a worktree in ID/REPOSITORY. The others keep it in REPOSITORY/NAME.
_ID_FIRST = frozenset({".codex", "vibe-kanban", ".vibe-kanban"})


def parts_of(folder: str) -> list[str]:
    return [part for part in _SEPARATOR.split(folder) if part]


def home_of(path: str) -> str:
    """Returns the home folder that the path lies in, or "" if it lies in none."""
    return found[0] if (found := _HOME.match(path)) else ""


def user_of(path: str) -> str:
    return found[1] if (found := _HOME.match(path)) else ""


def repository_of(folder: str) -> str:
    """Returns the name of the repository if the folder is in a worktree, and otherwise the folder's own name."""
    parts = parts_of(folder.removeprefix(home_of(folder)))
    for index in range(len(parts) - 1):
        if name := _repository_at(parts[:index], parts[index], parts[index + 1 :]):
            return name.removesuffix(".git") or name
    return "".join(parts_of(folder)[-1:])


def _repository_at(above: list[str], name: str, below: list[str]) -> str:
    """Returns the repository if `name` is a folder of worktrees, and the path says whose they are."""
    parent = "".join(above[-1:])
    if name == "workspaces" and parent.lstrip(".") == "conductor":
        return below[0]
    if not (found := _WORKTREES.fullmatch(name)):
        return ""
    prefix = found["prefix"] or ""
    if prefix and not prefix.startswith(".") and prefix.lower() not in _COLLECTIONS:
        return prefix  # They lie beside the repository, as in shop.worktrees/fix.
    if parent in _ID_FIRST and len(below) > 1 and (len(above) == 1 or not parent.startswith(".")):
        return below[1]
    # A hidden folder such as .claude belongs to the folder above it.
    owner = "".join(above[-2:-1]) if parent.startswith(".") and len(above) > 1 else parent
    is_tool = any(part.startswith(".") for part in above[:1]) and not name.startswith(".")
    if owner and not is_tool and not owner.endswith(":") and owner.lower() not in _COLLECTIONS:
        return owner
    # They lie in one place for all repositories, as in ~/.cursor/worktrees/shop/fix.
    return below[0] if len(below) > 1 else ""
