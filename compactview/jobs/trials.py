"""Runs a trial in a background thread, and saves its result."""

import threading
from collections.abc import Callable

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from compactview.analysis.compactions.compaction import Outcome
from compactview.history.calls import Call
from compactview.history.text import clean, one_line
from compactview.history.values import as_dict, as_text
from compactview.pricing.bills import bill
from compactview.store.database.locks import writing
from compactview.store.derive.preferences import price_list
from compactview.store.models import Compaction, Project, Trial
from compactview.store.models.trials import SILENCE

HEARTBEAT_SECONDS = 5
MAX_RUNNING = 5


class CannotStart(Exception):
    pass


def start(trial: Trial, send: Callable[[], Call]) -> Trial:
    """Starts the trial and returns it at once. If it repeats an earlier trial, returns that one and sends nothing."""
    with writing(trial.project.name):
        own = trial.project.trial_set
        running = own.filter(outcome="", heard_at__gte=timezone.now() - SILENCE)
        repeats = own.filter(pk=trial.pk) | running.filter(
            compaction=trial.compaction_id, fingerprint=trial.fingerprint
        )
        if earlier := repeats.first():
            return earlier
        if not Compaction.objects.filter(pk=trial.compaction_id).exists():
            raise CannotStart("The conversation has just been deleted.")
        if running.count() >= MAX_RUNNING:
            raise CannotStart(f"{MAX_RUNNING} trials are running in this project. Send this one when one has ended.")
        trial.save(force_insert=True)
    threading.Thread(target=_run, args=(trial.project, trial.pk, send), name="trial", daemon=True).start()
    return trial


def _run(project: Project, id: str, send: Callable[[], Call]) -> None:
    """Makes the call and writes a heartbeat meanwhile, so that a slow trial can be told from one whose server died."""
    row = Trial.objects.filter(pk=id)
    answers: list[Call] = []
    sender = threading.Thread(target=lambda: answers.append(send()), daemon=True)
    sender.start()
    try:
        sender.join(HEARTBEAT_SECONDS)
        while sender.is_alive():
            with writing(project.name):
                row.update(heard_at=timezone.now())
            sender.join(HEARTBEAT_SECONDS)
    finally:
        # A heartbeat that could not be written must not lose a summary that has been paid for.
        connection.close()
        sender.join()
        for call in answers:
            with writing(project.name):
                _save_result(row, call)
        connection.close()


def _save_result(row: QuerySet[Trial], call: Call) -> None:
    summary = "".join(as_text(block.get("content")) for block in call.reply.compaction_blocks) if call.reply else ""
    if call.usage is not None and call.usage.final:
        used = [iteration.tokens for iteration in call.usage.iterations]
        row.update(input=sum(tokens.prompt for tokens in used), output=sum(tokens.output for tokens in used))
    if error := call.error:
        row.update(error_status=error.status, error_type=one_line(error.type), error_code=one_line(error.code))
    row.update(
        heard_at=timezone.now(),
        outcome=_outcome(call, summary),
        stop_reason=one_line(call.stop_reason),
        refusal_category=one_line(as_text(as_dict(call.response.get("stop_details")).get("category"))),
        cost=bill(call, price_list()).total if call.usage is None or call.usage.final else None,
    )
    row.filter(text_cleared=False).update(
        summary=clean(summary), error_message=one_line(error.message, 500) if error else ""
    )


def _outcome(call: Call, summary: str) -> Outcome:
    if summary:
        return "ok"
    if call.error is not None and call.error.status is not None:
        return "rejected"
    return "no-summary" if call.finished else "unknown"
