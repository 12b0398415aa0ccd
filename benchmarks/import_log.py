"""Measures `compactview import` on a log or a folder: time against `json.loads`, peak memory, and store growth."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MB = 1_000_000


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int = 0


def files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]


def parse(log: Path) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    for file in files(log):
        with file.open("rb") as lines:
            for line in lines:
                if not line.isspace():
                    json.loads(line)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def run(home: Path, *arguments: str) -> Cost:
    environment = os.environ | {"COMPACTVIEW_HOME": str(home), "COMPACTVIEW_DATABASE_URL": ""}
    start = time.perf_counter()
    command = [sys.executable, "-m", "compactview", *arguments]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"compactview {arguments[0]} failed")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, memory)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "log", type=Path, help="an uncompressed exchange log, one call a line, or a folder of transcripts"
    )
    log = parser.parse_args().log
    try:
        floor = min(parse(log) for _ in range(3))
    except (OSError, ValueError) as error:
        parser.error(f"{log} cannot be read as JSON Lines: {error}")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        run(home, "report")
        empty = size(home)
        cost = run(home, "import", str(log))
        growth = size(home) - empty
        again = run(home, "import", str(log))
    print(f"Machine       {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Log           {sum(file.stat().st_size for file in files(log)) / MB:.1f} MB")
    print(f"json.loads    {floor.wall:.2f} s wall, {floor.cpu:.2f} s CPU")
    print(f"Import        {cost.wall:.2f} s wall, {cost.cpu:.2f} s CPU")
    print(f"Ratio         {cost.wall / floor.wall:.1f} wall, {cost.cpu / floor.cpu:.1f} CPU")
    print(f"Unchanged     {again.wall:.2f} s wall, {again.wall / cost.wall:.2f} of the first")
    print(f"Peak memory   {cost.memory / MB:.0f} MB")
    print(f"Store growth  {growth / MB:.2f} MB")


if __name__ == "__main__":
    main()
