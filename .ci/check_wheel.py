"""Builds a wheel from the sdist, installs it outside the checkout, and fetches its pages with their static files.

With an argument, such as a git URL, it installs that instead.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parent.parent
PAGES = ("/", "/conversations/", "/compactions/", "/findings/", "/costs/", "/imports/")
REQUIRED_FILES = ("base.css", "htmx", "plotly-basic.min.js")


def build(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True)
    return str(next(folder.glob("*.whl")))


def fetch(url: str) -> str:
    with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
        return str(response.read().decode(errors="replace"))


def check_site(site: str) -> None:
    files = {path for page in PAGES for path in re.findall(r'"(/static/[^"]+)"', fetch(site + page))}
    for name in REQUIRED_FILES:
        if not any(name in path for path in files):
            sys.exit(f"no page refers to {name}")
    for path in sorted(files):
        print(f"{path}: {len(fetch(site + path)):,} characters")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        package = sys.argv[1] if sys.argv[1:] else build(folder)
        venv.create(folder / "venv", with_pip=True)
        subprocess.run([folder / "venv/bin/pip", "install", "--quiet", package], check=True)
        command = [str(folder / "venv/bin/compactview"), "serve", "--demo", "--port", "0"]
        environment = {"PATH": os.environ["PATH"], "COMPACTVIEW_HOME": str(folder / "home")}
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr
            try:
                for line in server.stderr:
                    print(line, end="")
                    if site := re.search(r"http://127\.0\.0\.1:\d+", line):
                        return check_site(site[0])
                sys.exit("the server did not start")
            finally:
                server.terminate()
                print(server.stderr.read(), end="")


if __name__ == "__main__":
    main()
