"""Writes the table of sources in getting-data-in.md from the formats' own guides."""

from pathlib import Path

from compactview.sources.formats import guides

PAGE = Path(__file__).with_name("getting-data-in.md")
START = "<!-- Written by `make docs` from each format's `guides` in compactview/sources/. -->\n"
END = "<!-- End of the written part. -->\n"
SERVER = "https://compactview.example.com"


def page() -> str:
    rows = (f"| {g.name} | {g.where} | `{g.command}` | {g.tells} | {g.lacks} |" for g in guides())
    header = ["| Source | Where its files are | Command | It tells | It cannot tell |", "|---|---|---|---|---|"]
    parts = ["\n".join([*header, *rows])]
    parts += (f"To set up {guide.name}:\n\n```\n{guide.setup_for(SERVER)}\n```" for guide in guides() if guide.setup)
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(START)
    return before + START + "\n" + "\n\n".join(parts) + "\n\n" + END + rest.partition(END)[2]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
