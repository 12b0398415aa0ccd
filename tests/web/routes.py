"""Every route. A test fails for one that is missing here, so the walks that start from this table miss none."""

from django.urls import reverse

# Each route with the things that its path names, by who may open it.
PUBLIC = {"login": "", "logout": "", "health": ""}
COSTS = dict.fromkeys(
    [
        *("overview", "projects", "password", "costs", "spend-chart", "costs-csv", "costs-json", "cost-review"),
        *("payoffs", "what-if", "what-if-chart", "trial-costs", "prices"),
    ],
    "",
)
REVIEWER = {
    **dict.fromkeys(["conversations", "compactions", "outcomes-chart", "search", "pins", "findings", "imports"], ""),
    **dict.fromkeys(["project-instructions", "tokens", "upload", "mark"], ""),
    **dict.fromkeys(["api:report", "api:conversations", "api:compactions", "api:findings", "api:search"], ""),
    **dict.fromkeys(["conversation", "conversation-chart", "resume", "resume-download"], "conversation"),
    **dict.fromkeys(["incident", "incident-markdown", "api:conversation", "api:messages"], "conversation"),
    **dict.fromkeys(["compaction", "compaction-lines", "payoff-chart", "untraced", "untraced-first"], "compaction"),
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
    **dict.fromkeys(["project", "retention", "set-member", "delete-project"], "project"),
    "remove-member": "project account",
    "delete-conversation": "conversation",
    "purge-message": "call zero",
    "revoke-token": "token",
}
OTHERS = {
    **dict.fromkeys(["samples", "discount", "accounts", "alerts"], ""),
    **dict.fromkeys(["account", "account-standing", "delete-account"], "account"),
    **dict.fromkeys(["test-webhook", "delete-webhook"], "webhook"),
    "remove-price": "price",
    **dict.fromkeys(["api:exchanges", "api:files", "api:bookmarks", "api:api-root"], ""),
}
ROUTES = PUBLIC | COSTS | REVIEWER | ADMIN | OTHERS


def address(route, things):
    return reverse(route, args=[things[name] for name in ROUTES[route].split()])
