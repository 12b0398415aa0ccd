"""Measures how soon the longest conversation's text and chart are on screen, in a browser with an empty cache."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import commands
import pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="a transcript, or a folder of them")
    given = parser.parse_args()
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        parser.error("chromium must be on PATH")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        commands.compactview(home, "import", given.transcripts)
        report = subprocess.check_output([*commands.COMPACTVIEW, "report", "--json"], env=commands.environment(home))
        longest = max(json.loads(report)["conversations"], key=lambda conversation: conversation["calls"])
        with commands.serving(home) as address:
            visits = pages.on_screen(address, longest["id"], chromium)
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores. The conversation has {longest['calls']:,} calls.")
    print("The first visit is also the server's first request.")
    for number, (text, chart, cpu) in enumerate(visits, 1):
        print(f"Visit {number}: text after {text:.2f} s, chart after {chart:.2f} s, {cpu:.2f} s of the page's CPU")


if __name__ == "__main__":
    main()
