"""Announces new error findings to webhooks, with a link and no recorded text."""

from datetime import datetime, timedelta

import httpx2
from django.conf import settings
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from compactview.analysis.secrets import mask
from compactview.history.values import Json
from compactview.store.database.locks import writing
from compactview.store.models import Alert, Call, Finding, Project, Webhook
from compactview.store.models.triage import FindingQuerySet

# A later record can withdraw a finding, as when the calls of one swap arrive out of order.
SETTLING = timedelta(minutes=1)
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(hours=1)
# With these delays, an alert is given up after about a day.
MAX_ATTEMPTS = 30
TIMEOUT_SECONDS = 10
BATCH = 100


def add(webhook: Webhook) -> None:
    """Saves a new webhook. The errors that already exist are marked as done, so that it announces only later ones."""
    with writing(""):
        webhook.save()
        _create_alerts(webhook, due_at=None)


class Alerter:
    """Each call creates alerts for new errors, if any project has changed, and sends the alerts that are due."""

    def __init__(self) -> None:
        self._seen: list[tuple[int, int]] = []

    def __call__(self) -> None:
        if not (webhooks := list(Webhook.objects.all())):
            return
        if (writes := list(Project.objects.values_list("pk", "writes"))) != self._seen:
            for webhook in webhooks:
                _create_alerts(webhook, due_at=timezone.now() + SETTLING)
            self._seen = writes
        for webhook in webhooks:
            for alert in webhook.alert_set.filter(due_at__lte=timezone.now()).order_by("due_at", "pk")[:BATCH]:
                # A receiver that is down gets one attempt a round, so that the others are not kept waiting.
                if not _deliver(webhook, alert):
                    break


def send_test(webhook: Webhook) -> bool:
    return _post(webhook, {"text": "compactview: this is a test of the webhook.", "test": True})


def _errors(webhook: Webhook) -> FindingQuerySet:
    found = Finding.objects.filter(severity="error").exclude(Call.is_scripted("call__"))
    return found.filter(conversation__project=webhook.project_id) if webhook.project_id else found


def _create_alerts(webhook: Webhook, due_at: datetime | None) -> None:
    new = _errors(webhook).exclude(Exists(webhook.alert_set.filter(finding=OuterRef("pk"))))
    alerts = [Alert(webhook=webhook, finding=id, due_at=due_at) for id in new.values_list("pk", flat=True)]
    Alert.objects.bulk_create(alerts, ignore_conflicts=True)


def _deliver(webhook: Webhook, alert: Alert) -> bool:
    """Sends the alert unless its finding was withdrawn or closed. Returns False if the receiver failed."""
    row = Alert.objects.filter(pk=alert.pk)
    # Setting the next attempt is the claim: only one server's update finds the old time, and a crash means a retry.
    retry_at = timezone.now() + min(FIRST_RETRY * 2**alert.attempts, LONGEST_RETRY)
    if not row.filter(due_at=alert.due_at).update(due_at=retry_at, attempts=F("attempts") + 1):
        return True
    still_there = _errors(webhook).filter(pk=alert.finding)
    if not still_there.exists():
        row.delete()
        return True
    finding = still_there.open().select_related("conversation__project").first()
    delivered = finding is None or _post(webhook, _body(finding, settings.PUBLIC_URL or webhook.site))
    if delivered or alert.attempts + 1 >= MAX_ATTEMPTS:
        row.update(due_at=None)
    return delivered


def _body(finding: Finding, site: str) -> Json:
    url = site + finding.get_absolute_url()
    return {
        # Chat services show this key, and read mentions in it. So the project's name, which records choose, stays out.
        "text": f"compactview found {finding.code}: {url}",
        "id": finding.id,
        "code": finding.code,
        "severity": finding.severity,
        "project": mask(finding.conversation.project.name),
        "url": url,
    }


def _post(webhook: Webhook, body: Json) -> bool:
    try:
        with httpx2.stream("POST", webhook.url, json=body, timeout=TIMEOUT_SECONDS) as response:
            failure = "" if response.is_success else f"HTTP {response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # The error's text can hold the webhook's address, which is often a secret.
        failure = type(error).__name__
    Webhook.objects.filter(pk=webhook.pk).update(last_attempt_at=timezone.now(), last_failure=failure)
    return not failure
