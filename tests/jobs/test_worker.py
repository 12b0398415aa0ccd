import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from compactview.jobs.worker import Worker
from compactview.reports import json_report
from compactview.store.derive import pending
from tests.analysis.scripts import play
from tests.builders import archive, check, placeless


def send(record):
    try:
        archive([record])
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_two_workers_keep_up_with_several_senders():
    records = play([["image", "swap", "tool"], ["threshold", "retry"]])
    workers = [Worker(), Worker()]
    for worker in workers:
        worker.start()
    try:
        with ThreadPoolExecutor(3) as senders:
            list(senders.map(send, records))
        patience = time.monotonic() + 30
        while pending.stale().exists() and time.monotonic() < patience:
            time.sleep(0.02)
    finally:
        for worker in workers:
            worker.stop()
    assert placeless(json_report.report()) == placeless(check(records))
