"""The command, scaled down so that small data takes many transactions, and able to stand still at a statement.

`HALT_AT` is a JSON list of a pattern and a number. The thread that is about to run that many matching statements says
so and goes no further, so a kill lands in the middle of the work however fast the machine is.
"""

import json
import math
import os
import re
import resource
import sys
import threading
from datetime import timedelta
from itertools import count

import django
from django.db.backends.signals import connection_created

from compactview.cli.importing import analysis_process
from compactview.cli.main import main

HALTED = "standing still"


def halt_at(pattern, number):
    matches = count(1)

    def wrapper(execute, statement, parameters, many, context):
        text = statement.replace('"', "") + ("" if many else f" {parameters}")
        if re.match(pattern, text) and next(matches) == number:
            print(HALTED, file=sys.stderr, flush=True)
            threading.Event().wait()
        return execute(statement, parameters, many, context)

    def install(connection, **_):
        connection.execute_wrappers[:] = [wrapper]

    connection_created.connect(install, weak=False)


def set_up_scaled_down(set_up=django.setup, **options):
    set_up(**options)
    from compactview.jobs import worker
    from compactview.store.database import outages
    from compactview.store.derive import pending
    from compactview.store.ingest import importing

    importing.BATCH_RECORDS, pending.BATCH_GROUPS = 8, 3
    pending.LEASE = timedelta(seconds=2)
    worker.RETRY_SECONDS, outages.QUIET_SECONDS = 0.1, math.inf


if __name__ == "__main__":
    django.setup = set_up_scaled_down
    if "SECOND_CORE" in os.environ:
        analysis_process.START_AFTER_CPU_SECONDS, os.cpu_count = 0, lambda: 2
    if "HALT_AT" in os.environ:
        halt_at(*json.loads(os.environ["HALT_AT"]))
    if limit := int(os.environ.get("FILE_LIMIT", 0)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    main()
