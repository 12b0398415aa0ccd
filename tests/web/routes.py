"""Every route. A test fails for one that is missing here, so the walks that start from this table miss none."""

from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.urls import reverse

from compactview.reports.costs.spend import SPLITS
from compactview.store import models
from compactview.store.accounts.models import Token
from compactview.web.views.costs import ledger as costs

# Each route with the things that its path names, by who may open it.
PUBLIC = {"login": "", "logout": "", "health": ""}
COSTS = dict.fromkeys(
    [
        *("overview", "projects", "password", "costs", "spend-chart", "costs-csv", "costs-json", "cost-review"),
        *("payoffs", "what-if", "what-if-chart", "cost-actions", "trial-costs", "prices"),
    ],
    "",
)
REVIEWER = {
    **dict.fromkeys(["conversations", "compactions", "outcomes-chart", "search", "pins", "findings", "imports"], ""),
    **dict.fromkeys(["project-instructions", "tokens", "upload", "mark"], ""),
    **dict.fromkeys(["api:report", "api:conversations", "api:compactions", "api:findings", "api:search"], ""),
    **dict.fromkeys(["conversation", "conversation-chart", "resume", "resume-download"], "conversation"),
    **dict.fromkeys(["incident", "incident-markdown", "api:conversation", "api:messages"], "conversation"),
    **dict.fromkeys(["compaction", "compaction-lines", "payoff-chart", "untraced"], "compaction"),
    **dict.fromkeys(["lineage", "instructions", "corrected-request", "try-again", "trial-models"], "compaction"),
    **dict.fromkeys(["trial", "trial-progress"], "compaction trial"),
    **dict.fromkeys(["call", "call-parameters"], "call"),
    **dict.fromkeys(["message", "message-json"], "call zero"),
    **dict.fromkeys(["rule", "mute"], "code"),
    "item": "call zero zero",
    "unpin": "pin",
    "import-problems": "file",
    "api:compaction": "compaction",
    "api:message": "conversation one",
    "api:finding": "finding",
    "api:openapi-json": "",
}
ADMIN = {
    **dict.fromkeys(["project", "erase-text", "retention", "set-member", "delete-project", "merge-project"], "project"),
    "audit-log": "",
    "remove-member": "project account",
    "delete-conversation": "conversation",
    "purge-message": "call zero",
    "revoke-token": "token",
}
OTHERS = {
    **dict.fromkeys(["samples", "remove-samples", "discount", "accounts", "alerts"], ""),
    **dict.fromkeys(["account", "account-standing", "delete-account"], "account"),
    **dict.fromkeys(["test-webhook", "delete-webhook"], "webhook"),
    "remove-price": "price",
    **dict.fromkeys(["api:exchanges", "api:files", "api:bookmarks", "api:api-root"], ""),
}
ROUTES = PUBLIC | COSTS | REVIEWER | ADMIN | OTHERS


def address(route, things):
    return reverse(route, args=[things[name] for name in ROUTES[route].split()])


# The queries that make a route show something else than it does without one.
VIEWS = {
    **{route: [{"by": by} for by in costs.VIEWS] for route in ("costs", "costs-csv", "costs-json")},
    **{route: [{"q": "checkout"}] for route in ("search", "api:search", "conversation", "incident")},
    "spend-chart": [{"split": split} for split in SPLITS],
    "compaction": [{"show": "all"}, {"q": "checkout"}],
    "compaction-lines": [{"side": side, "start": 0, "stop": 9} for side in ("before", "after")],
    "findings": [{"status": "all"}],
    "rule": [{"status": "all"}],
    "resume-download": [{"message": "Go on"}],
    "retention": [{"days": 1}],
}


def things_in(project):
    """The first of each thing that a path can name, where there is one."""
    own = {"conversation__project": project}
    findings = models.Finding.objects.filter(**own).order_by("code")
    first = {
        "conversation": project.conversation_set.values_list("pk"),
        "compaction": models.Compaction.objects.filter(**own).order_by("number").values_list("pk"),
        "call": models.Entry.objects.filter(**own).order_by("position").values_list("call"),
        "finding": findings.values_list("pk"),
        "code": findings.values_list("code"),
        "trial": project.trial_set.values_list("pk"),
        "pin": project.pin_set.values_list("pk"),
        "file": models.ImportedFile.objects.filter(projects=project).values_list("pk"),
        "account": User.objects.filter(memberships__project=project).values_list("pk"),
        "token": Token.objects.filter(project=project).values_list("pk"),
        "webhook": models.Webhook.objects.filter(project=project).values_list("pk"),
        "price": models.OwnPrice.objects.values_list("pk"),
    }
    found = {name: row[0] for name, rows in first.items() if (row := rows.first())}
    return found | {"project": project.pk, "zero": 0, "one": 1}


def views(things, routes=ROUTES):
    """Each route that these things suffice for, with the address of each of its views."""
    for route in routes:
        if things.keys() >= set(ROUTES[route].split()):
            for query in [{}, *VIEWS.get(route, ())]:
                yield route, f"{address(route, things)}?{urlencode(query)}"


def every_view(project):
    """Those of every call, message, compaction and rule too, and not only of the first."""
    things, own = things_in(project), {"conversation__project": project}
    others = [
        *({"compaction": pk} for pk in models.Compaction.objects.filter(**own).values_list("pk", flat=True)),
        *({"code": code} for code in models.Finding.objects.filter(**own).values_list("code", flat=True)),
        *({"call": pk} for pk in models.Call.objects.filter(**own).values_list("pk", flat=True)),
    ]
    messages = (("message", entry.get_absolute_url()) for entry in models.Entry.objects.filter(**own))
    return list(dict.fromkeys([*views(things), *(view for other in others for view in views(other)), *messages]))
