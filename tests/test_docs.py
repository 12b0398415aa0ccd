import re
import runpy
from pathlib import Path
from typing import get_args

import click
import pytest

from compactview.analysis.compactions.compaction import KINDS, Outcome
from compactview.analysis.costs.totals import Totals
from compactview.analysis.rules import RULES
from compactview.cli.main import COMMANDS, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


REFERENCE = read("docs/reference.md")


def options_of(command):
    own = {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_the_reference_has_exactly_the_commands_with_their_options():
    sections = re.findall(r"^### `([\w-]+)(.*?)(?=^#)", REFERENCE, re.MULTILINE | re.DOTALL)
    documented = {name: set(re.findall(r"`(--[\w-]+)", text)) for name, text in sections}
    assert documented == {name: options_of(main.get_command(click.Context(main), name)) for name in COMMANDS}


def test_the_reference_has_exactly_the_settings():
    source = "".join(map(read, ROOT.glob("compactview/**/*.py")))
    assert set(re.findall(r"COMPACTVIEW_\w+", REFERENCE)) == set(re.findall(r"COMPACTVIEW_\w+", source))


def test_the_reference_has_every_total_kind_and_outcome():
    assert [name for name in (*Totals().as_json(), *KINDS, *get_args(Outcome)) if f"`{name}`" not in REFERENCE] == []


def test_every_finding_is_documented():
    assert set(re.findall(r"^### `(.+)`", read("docs/findings.md"), re.MULTILINE)) == set(RULES)


@pytest.mark.parametrize("script", ["write_findings.py", "write_sources.py"])
def test_the_written_pages_are_up_to_date(script):
    writer = runpy.run_path(str(ROOT / "docs" / script))
    assert read(writer["PAGE"]) == writer["page"](), "run make docs"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
