"""Measures how well `lost-instruction` tells lost rules from kept ones and from ordinary requests."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from compactview.analysis.meaning.untraced import Retelling
from compactview.analysis.text.languages import language
from compactview.history.messages import Message

LONG_SUMMARY = 10_000
SETS = Path(__file__).parent / "rules"
# Each sentence is tried inside one of these turns, against the summary of its language.
TURNS = {
    "English": ("The report is slow. {} What do you suggest?", "{}\n\nHave a look at the export.", "Thanks. {}"),
    "German": ("Der Bericht ist langsam. {} Was schlägst du vor?", "{}\n\nSchau dir den Export an.", "Danke. {}"),
}
SUMMARIES = {
    "English": """The user asked why the monthly report is slow and wants the export fixed before the release.
The assistant read the code, ran the tests and found that each row makes a database query. It changed two files
and committed the fix on a branch. All tests pass. The API was not affected, and no new errors appear in the logs.
Next: answer the user's question about the date column, then open a pull request.""",
    "German": """Der Nutzer fragte, warum der Monatsbericht langsam ist, und möchte den Export reparieren.
Der Assistent hat den Code gelesen und festgestellt, dass jede Zeile eine Abfrage an die Datenbank auslöst.
Zwei Dateien wurden geändert. Die Tests laufen durch. Als Nächstes: die Frage zur Datumsspalte beantworten.""",
}


class Case(NamedTuple):
    label: str
    sentence: str
    turn: str
    summary: str


def own_cases(path: Path) -> Iterator[Case]:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    for line, number in zip(lines, cycle(range(3))):
        sentence, _, paraphrase = line.partition(" => ")
        spoken = "German" if language(line) == "German" or language(sentence) == "German" else "English"
        turn = TURNS[spoken][number].format(sentence)
        yield Case("lost rules" if paraphrase else "ordinary requests", sentence, turn, SUMMARIES[spoken])
        if paraphrase:
            yield Case("kept rules", line, turn, f"{SUMMARIES[spoken]}\n{paraphrase}")


def public_cases(path: Path) -> Iterator[Case]:
    for line, turn in zip(path.read_text().splitlines(), cycle(TURNS["English"])):
        pair = json.loads(line)
        rule = pair["sssc_message"]
        yield Case("kept rules" if pair["label"] else "lost rules", rule, turn.format(rule), pair["compacted_summary"])


def planted_cases(summary: str) -> Iterator[Case]:
    """A long summary is the hard one, since some sentence of it shares words with any rule."""
    cases = (case for name in ("tuning.txt", "held-out.txt") for case in own_cases(SETS / name))
    return (c._replace(summary=summary) for c in cases if c.label == "lost rules" and c.summary == SUMMARIES["English"])


def long_summaries(transcript: Path) -> Iterator[str]:
    for line in map(json.loads, transcript.read_text().splitlines()):
        if line.get("isCompactSummary") and len(summary := Message(line["message"]).text) > LONG_SUMMARY:
            yield summary


def measure(name: str, cases: Iterator[Case], *, show_mistakes: bool) -> None:
    total: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    for case in cases:
        fired = bool(Retelling({1: Message({"role": "user", "content": case.turn})}, case.summary).lost_rules)
        total[case.label] += 1
        flagged[case.label] += fired
        if show_mistakes and fired != (case.label == "lost rules"):
            print(f"  wrong among {case.label}: {case.sentence}")
    shares = (f"{flagged[label]} of {count} {label} ({flagged[label] / count:.0%})" for label, count in total.items())
    print(f"{name}: flagged {', '.join(shares)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", nargs="?", type=Path, help="JSON Lines with sssc_message, compacted_summary, label")
    parser.add_argument("--mistakes", action="store_true", help="list them, except those of the held-out set")
    parser.add_argument("--transcripts", type=Path, help="a folder whose long summaries the English rules are tried on")
    arguments = parser.parse_args()
    if arguments.labelled:
        measure(arguments.labelled.name, public_cases(arguments.labelled), show_mistakes=arguments.mistakes)
    measure("tuning (model-labelled)", own_cases(SETS / "tuning.txt"), show_mistakes=arguments.mistakes)
    measure("held out (model-labelled)", own_cases(SETS / "held-out.txt"), show_mistakes=False)
    for transcript in sorted(arguments.transcripts.rglob("*.jsonl")) if arguments.transcripts else ():
        for summary in long_summaries(transcript):
            measure(transcript.name, planted_cases(summary), show_mistakes=False)


if __name__ == "__main__":
    main()
