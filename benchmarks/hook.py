"""Measures `compactview hook`, start-up included, on transcripts of 5 and 50 MB.

python benchmarks/hook.py [TRANSCRIPT.jsonl]

The transcript is repeated under new ids until it has that size. Without one, a generated session is used.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

RUNS = 3
FLOOR = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
_ID = re.compile(r'"(?=msg_|toolu_|[0-9a-f]{8}-[0-9a-f]{4}-)')


def generated() -> Iterator[dict[str, Any]]:
    """Yields one turn: a prompt, and twenty files read."""
    output = "    total = sum(item.price for item in order.items)\n" * 40
    contents: list[tuple[str, Any]] = [("user", "Check the totals of the orders. Never round before you add.")]
    for number in range(20):
        contents.append(("assistant", [{"type": "tool_use", "id": f"toolu_{number}", "name": "Read", "input": {}}]))
        contents.append(("user", [{"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": output}]))
    contents.append(("assistant", [{"type": "text", "text": "The totals are right."}]))
    for number, (role, content) in enumerate(contents):
        yield {
            "type": role,
            "uuid": f"{number:08}-0000-",
            "parentUuid": f"{number - 1:08}-0000-" if number else None,
            "message": {"id": f"msg_{number}", "role": role, "content": content},
            "toolUseResult": output if role == "user" else None,
        }


def repeated(text: str) -> Iterator[bytes]:
    """Yields the lines for ever. Each copy continues the one before."""
    last = None
    for copy in count():
        for line in map(json.loads, _ID.sub(f'"{copy}-', text).rstrip().split("\n")):
            if line.get("parentUuid", "") is None and "logicalParentUuid" not in line:
                line["parentUuid"] = last
            if "timestamp" in line:
                line["timestamp"] = f"{2000 + copy}{line['timestamp'][4:]}"
            last = line.get("uuid", last)
            yield json.dumps(line).encode() + b"\n"


def cpu_seconds(*arguments: str, stdin: str = "") -> tuple[float, str]:
    """Returns the least of several runs of Python with these arguments, and what it printed."""
    seconds = []
    for _ in range(RUNS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run([sys.executable, *arguments], input=stdin, capture_output=True, text=True, check=True)
        seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(seconds), done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcript", nargs="?", type=Path)
    given = parser.parse_args().transcript
    lines = repeated(given.read_text(encoding="utf-8") if given else "\n".join(map(json.dumps, generated())))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "session.jsonl"
        event = json.dumps({"hook_event_name": "SessionStart", "source": "compact", "transcript_path": str(path)})
        for megabytes in (5, 50):
            with path.open("ab") as file:
                while file.tell() < megabytes * 10**6:
                    file.write(next(lines))
            seconds, output = cpu_seconds("-m", "compactview", "hook", stdin=event)
            floor, _ = cpu_seconds("-c", FLOOR, str(path))
            added = json.loads(output)["hookSpecificOutput"]["additionalContext"]
            print(
                f"{megabytes} MB: {seconds:.2f} CPU seconds, {seconds / floor:.1f} times those of json.loads on each "
                f"line; {len(added):,} characters"
            )


if __name__ == "__main__":
    main()
