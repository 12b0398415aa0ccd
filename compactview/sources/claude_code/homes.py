"""The project that a transcript belongs to: the folder in which its conversation started."""

import re

_SEPARATOR = re.compile(r"[/\\]")


def project_name(working_directory: str, file: str) -> str:
    """A subagent may start deeper than its session did, but the client files both under the session's own folder."""
    folders = set(_SEPARATOR.split(file))
    parts = _SEPARATOR.split(working_directory.rstrip("/\\"))
    for count in range(len(parts), 1, -1):
        if re.sub(r"[^A-Za-z0-9]", "-", "-".join(parts[:count])) in folders:
            return parts[count - 1]
    return parts[-1]
