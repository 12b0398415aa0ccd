"""Measures what judging statements costs, and prints each `lost-instruction` warning so that it can be checked.

python benchmarks/statements.py [PATH...] [--pairs LABELLED.jsonl]

Set COMPACTVIEW_MODEL=off to measure the comparison by words.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from compactview.analysis.pipeline import Analysis
from compactview.analysis.rules import lost_instruction
from compactview.analysis.statements import embeddings
from compactview.analysis.statements.compactions import judgement_of
from compactview.analysis.statements.extraction import extract
from compactview.analysis.statements.fates import judge, worth_a_warning
from compactview.history.messages import Message
from compactview.sources.gathering import gather


def measure_conversations(paths: list[Path]) -> None:
    seconds = []
    fates: Counter[str] = Counter()
    projects, _ = gather(paths, lambda *progress: None)
    for review in (review for calls in projects for review in Analysis(calls).reviews):
        for compaction in review.conversation.compactions:
            start = time.process_time()
            if judgement := judgement_of(compaction):
                seconds.append(time.process_time() - start)
                fates.update(judgement.counts)
        for finding in review.findings():
            if finding.code == lost_instruction.RULE.code:
                print(f"{finding.file}:{finding.line}: {finding.message}")
    print(f"{len(seconds)} compactions, with statements {dict(fates)}")
    if seconds:
        print(f"CPU seconds for one: mean {statistics.mean(seconds):.2f}, most {max(seconds):.2f}")


def measure_pairs(path: Path) -> None:
    """Each line has a rule (`sssc_message`), a summary (`compacted_summary`) and whether it keeps it (`label`)."""
    warned: dict[bool, list[bool]] = {False: [], True: []}
    for pair in map(json.loads, path.read_text().splitlines()):
        statements = extract([(1, Message({"role": "user", "content": pair["sssc_message"]}))])
        warned[pair["label"]].append(bool(worth_a_warning(judge(statements, pair["compacted_summary"]))))
    for is_kept, results in warned.items():
        print(f"Warned on {sum(results)} of {len(results)} {'kept' if is_kept else 'lost'} rules")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--pairs", type=Path)
    arguments = parser.parse_args()
    start = time.process_time()
    method = "meaning" if embeddings.model() else "words"
    print(f"Judging by {method}; loading took {time.process_time() - start:.1f} CPU seconds")
    if arguments.paths:
        measure_conversations(arguments.paths)
    if arguments.pairs:
        measure_pairs(arguments.pairs)


if __name__ == "__main__":
    main()
