"""Times the what-if replay on seeded calls or, given a store, measures how well it reproduces the recorded cost."""

import argparse
import os
import platform
import tempfile
import time
from statistics import median

import costs
import django
from django.core.management import call_command

PAGES = {"What-if page": "/costs/what-if/", "Its chart": "/costs/what-if/chart/", "What to change": "/costs/actions/"}
PAGES["The review"] = "/costs/review/"


def measure_speed() -> None:
    from django.test import Client

    client = Client(headers={"Host": "localhost"})
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, address in PAGES.items():
        seconds = []
        for _ in range(costs.ROUNDS):
            start = time.process_time()
            if client.get(address).status_code != 200:
                raise SystemExit(f"{address} failed")
            seconds.append(time.process_time() - start)
        print(f"{name:<16}{median(seconds):>6.2f} s of CPU")


def measure_error() -> None:
    """Conversations without a compaction are replayed exactly, so they are left out."""
    from compactview.analysis.costs.replays import AS_RECORDED
    from compactview.reports.costs.replaying import Replayer
    from compactview.reports.selection import Selection

    for name, uses_own_sizes in (("Own summary sizes", True), ("The selection's usual sizes", False)):
        replayed = Replayer(Selection(), uses_own_sizes=uses_own_sizes).replay([AS_RECORDED])
        pairs = [
            (outcome.change, each.paid) for each in replayed if (outcome := each.outcomes[AS_RECORDED]).compactions
        ]
        if not pairs:
            raise SystemExit("The store has no compacted conversation.")
        changes, paid = map(sum, zip(*pairs, strict=True))
        errors = [abs(change / cost) for change, cost in pairs]
        print(
            f"{name}: {changes / paid:+.2%} over {len(pairs)} compacted conversations; singly a median of "
            f"{median(errors):.2%}, at most {max(errors):.2%}, and {sum(error > 0.03 for error in errors)} above 3%"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", nargs="?", help="the COMPACTVIEW_HOME of a store with real conversations")
    parser.add_argument("--calls", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            COMPACTVIEW_HOME=options.store or home,
            COMPACTVIEW_DATABASE_URL="",
            DJANGO_SETTINGS_MODULE="compactview.settings",
        )
        django.setup()
        if options.store:
            measure_error()
        else:
            call_command("migrate", verbosity=0)
            costs.seed(options.calls, length=50, pause=30)
            measure_speed()


if __name__ == "__main__":
    main()
