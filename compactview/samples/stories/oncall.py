"""The on-call agent takes an alert from triage to the incident note."""

from zlib import crc32

from compactview.samples.story import SONNET, Agent, Story, Tool, Turn

metrics = Tool("query_metrics", "Query the metrics store.", "query")
logs = Tool("search_logs", "Search service logs.", "query")
runbook = Tool("read_runbook", "Read a service's runbook.", "service")
ops = Tool("ops", "Run an operations command.", "command")

AGENT = Agent(
    "on-call",
    SONNET,
    "You assist the on-call engineer of a hosted shop platform. Lead with impact, show your evidence, "
    "and wait for approval before you change a running service.",
    [metrics, logs, runbook, ops],
)


def _alert(title: str, *, service: str, metric: str, levels: tuple[str, str], line: str, cause: str, fix: str) -> Story:
    normal, peak = levels
    seed = crc32(title.encode())
    incident, minutes = f"INC-{300 + seed % 200}", 12 + seed % 30
    turns = [
        Turn(
            title,
            [
                ops(f"alerts {service}", f"{incident} firing for {minutes} min on {service}", 4_000),
                metrics(f"{metric}[3h]", f"baseline {normal}\nnow      {peak}", 13_000, say="Sizing the impact."),
                logs(f"service:{service} level:error", f"{line}\n… {seed % 9000} similar lines", 24_000),
            ],
            f"**{incident} is real.** `{metric}` on `{service}` went from {normal} to {peak} about {minutes} minutes "
            f"ago. One log line dominates:\n\n```\n{line}\n```",
            f"{incident}: `{metric}` on `{service}` rose from {normal} to {peak}.",
        ),
        Turn(
            "What changed?",
            [
                ops(f"timeline {service} --since 6h", f"{minutes + 2} min ago: {cause}", 12_000),
                logs(f"service:{service} first occurrence", f"{minutes + 1} min ago: {line}", 15_000),
                runbook(service, f"If {metric} stays high: ops {fix}", 5_000),
            ],
            f"A minute before the first error, {cause}. The runbook's remedy is `{fix}`, which is reversible. Shall I?",
            f"Cause: {cause}. The runbook's remedy is `{fix}`.",
        ),
        Turn(
            "Approved, go.",
            [
                ops(fix, "Applied. Health checks pass.", 3_000),
                metrics(f"{metric}[10m]", f"{peak} → {normal}", 11_000),
                logs(f"service:{service} last:5m", "No errors in the last 3 minutes.", 17_000),
            ],
            f"Applied `{fix}`. `{metric}` is back at {normal}, and the errors have stopped.",
            f"The user approved and the remedy was applied; `{metric}` is back at {normal}.",
        ),
        Turn(
            "Did we lose anything while it lasted?",
            [
                logs(f"downstream-of:{service}", f"{seed % 400} requests were retried; all succeeded.", 22_000),
                metrics("orders_created[3h]", "Within 2% of the same hours last week.", 10_000),
            ],
            f"No. Callers of `{service}` retried {seed % 400} requests and all succeeded. Order volume is normal.",
            "No data or orders were lost.",
        ),
        Turn(
            "Resolve it and write the incident note.",
            [ops(f"resolve {incident}", f"{incident} resolved")],
            f"### {incident}\n\n- **Impact:** `{metric}` reached {peak}; nothing was lost\n"
            f"- **Cause:** {cause}\n- **Remedy:** `{fix}`\n- **Follow-up:** alert earlier on `{service}`",
            f"Resolved {incident}.",
        ),
    ]
    return Story(AGENT, "on-call-engineer", turns)


SEARCH_ERRORS = _alert(
    "Paged: product search is returning 502s",
    service="search-api",
    metric="error_rate",
    levels=("0.1%", "11%"),
    line="upstream closed the connection before responding",
    cause="a release cut the keep-alive timeout below the load balancer's",
    fix="rollback search-api",
)
DISK_FILLING = _alert(
    "The disk on the reporting worker is nearly full",
    service="reporting",
    metric="disk_used",
    levels=("54%", "96%"),
    line="could not write temporary file: low on space",
    cause="debug logging was switched on",
    fix="log-level reporting info --rotate",
)
LOGIN_FLOOD = _alert(
    "Failed sign-ins are spiking. Is this an attack?",
    service="auth",
    metric="failed_logins",
    levels=("40 a minute", "5,200 a minute"),
    line="wrong password for unknown account",
    cause="a credential-stuffing run began from one hosting network",
    fix="rate-limit auth --profile strict",
)
EMAIL_BACKLOG = _alert(
    "Order confirmation emails are half an hour late",
    service="mailer",
    metric="queue_depth",
    levels=("200", "48,000"),
    line="job waited longer than its deadline",
    cause="a large newsletter entered the transactional queue",
    fix="move-jobs mailer newsletter --to bulk",
)
IMAGE_MEMORY = _alert(
    "The thumbnail service keeps restarting",
    service="thumbnails",
    metric="memory_used",
    levels=("600 MB", "2 GB"),
    line="container killed: out of memory",
    cause="worker concurrency was raised from 4 to 16",
    fix="concurrency thumbnails 4",
)
REPLICA_LAG = _alert(
    "Merchants see stale orders in their dashboard",
    service="orders-replica",
    metric="replication_lag",
    levels=("0.2 s", "340 s"),
    line="recovery is waiting on a conflicting query",
    cause="an analytics export started on the replica",
    fix="pause-job analytics-export",
)
CACHE_EVICTIONS = _alert(
    "Storefront pages got slow after lunch",
    service="page-cache",
    metric="miss_rate",
    levels=("4%", "61%"),
    line="memory limit reached, evicting keys",
    cause="a flag added tracking parameters to the cache key",
    fix="flag-off full-url-cache-key",
)
PAYMENT_TIMEOUTS = _alert(
    "Card payments are timing out in Europe",
    service="payments",
    metric="gateway_latency",
    levels=("380 ms", "9 s"),
    line="gateway did not answer within the timeout",
    cause="the primary gateway began unannounced maintenance",
    fix="failover payments --region eu",
)
