import re
from pathlib import Path
from typing import get_args

from compactview.analysis.compactions.compaction import Outcome
from compactview.analysis.rules import RULES

ROOT = Path(__file__).parents[3]


def test_each_module_holds_one_rule_and_is_named_after_its_code():
    modules = {path.stem for path in (ROOT / "compactview/analysis/rules").glob("[!_]*.py")}
    assert modules == {code.replace("-", "_") for code in RULES}


def test_no_code_is_spelled_outside_its_rule():
    sources = [*(ROOT / "compactview").rglob("*.py"), *(ROOT / "templates").rglob("*.html")]
    spelled = {
        (str(path.relative_to(ROOT)), code)
        for path in sources
        for line in path.read_text(encoding="utf-8").splitlines()
        for code in re.findall(r"""["']([a-z]+(?:-[a-z]+)+)(?=["'])""", line)
        # One code is also the name of an outcome, and counts only on a line that is about codes.
        if code in RULES and (code not in get_args(Outcome) or re.search(r"\bcodes?(?:\b|__)", line))
    }
    assert spelled == {(f"compactview/analysis/rules/{code.replace('-', '_')}.py", code) for code in RULES}
