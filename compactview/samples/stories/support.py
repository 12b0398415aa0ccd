"""The support agent works a merchant's ticket through to the reply."""

from collections.abc import Sequence
from zlib import crc32

from compactview.samples import messages
from compactview.samples.story import SONNET, Agent, Story, Tool, Turn

ticket = Tool("get_ticket", "Read a ticket with its whole thread.", "id")
account = Tool("get_account", "Read a merchant's plan and settings.", "shop")
events = Tool("search_events", "Search the audit log.", "query")
help_centre = Tool("search_help", "Search help articles and solved tickets.", "query")
action = Tool("run_action", "Run an approved support action.", "action")
update = Tool("update_ticket", "Add a reply or a note to the ticket.", "text")

AGENT = Agent(
    "support",
    SONNET,
    "You help the support team of a hosted shop platform. Check claims against the audit log, "
    "and write to merchants in plain, friendly words.",
    [ticket, account, events, help_centre, action, update],
)


def _case(
    shop: str, problem: str, *, evidence: str, cause: str, remedy: str, files: Sequence[messages.Json] = ()
) -> Story:
    seed = crc32(shop.encode())
    key, others = f"SUP-{4000 + seed % 900}", 2 + seed % 5
    letter = f"Thank you for your patience. We found that {cause}. We have {remedy}, and checked that it worked."
    turns = [
        Turn(
            f"{shop} says {problem}",
            [
                ticket(shop, f"{key} · open · {shop}\n“Hello, {problem}. Can you look into it?”", 9_000),
                account(shop, f"{shop}: Growth plan, {300 + seed % 4000} orders a month, in good standing", 8_000),
                events(f"shop:'{shop}' last:7d", evidence, 18_000, say="The audit log should show what happened."),
            ],
            f"The report in **{key}** is accurate. The audit log of {shop} shows:\n\n> {evidence}",
            f"Ticket {key} is confirmed by the audit log: {evidence}.",
            attachments=files,
        ),
        Turn(
            "Why did that happen?",
            [
                events(f"shop:'{shop}' level:warning", f"Diagnosis attached to the event: {cause}", 16_000),
                help_centre(problem, f"{others} solved tickets match. Resolution: {remedy}.", 11_000),
            ],
            f"For {shop}, {cause}. I found {others} solved tickets with the same cause and a known remedy.",
            f"Cause: {cause}. {others} solved tickets had the same one.",
        ),
        Turn(
            "OK, put it right for them.",
            [
                action(f"preview {key}", f"Dry run. Would have {remedy}.", 9_000, say="A dry run first."),
                action(f"apply {key}", f"Done: {remedy}."),
                events(f"shop:'{shop}' last:10m", "Action completed; no warnings since.", 15_000),
            ],
            f"Done: I {remedy}. The log of {shop} has been clean since.",
            f"With the user's approval, {remedy}. The log is clean; the merchant has not been told yet.",
        ),
        Turn(
            "Is any other merchant affected?",
            [
                events(f"similar-to:{key} last:30d", f"{others} matches, all resolved", 19_000),
                help_centre(f"open tickets like {key}", "No open ticket matches.", 8_000),
            ],
            f"Not at the moment. The {others} cases like {key} in the last 30 days are resolved, and none is open.",
            f"No other open case is like {key}.",
        ),
        Turn(
            "Write back to them and close the ticket.",
            [update(letter, f"Reply sent on {key}"), update("Status: solved", f"{key} is solved")],
            f"I sent this to {shop} and closed **{key}**:\n\n> {letter}",
            f"Replied and closed {key}.",
        ),
    ]
    return Story(AGENT, "support-lead" if seed % 2 else "support-specialist", turns)


PASSWORD_EMAILS = _case(
    "Fernleaf Tea",
    "password reset emails do not arrive",
    evidence="14 reset emails were suppressed before sending",
    cause="one bounce put the address on the suppression list",
    remedy="removed the address from the suppression list",
)
DOUBLE_CHARGE = _case(
    "Harbour Cycles",
    "this month's plan was charged twice",
    evidence="two payments of $79.00 were captured 40 seconds apart",
    cause="a payment was retried after a timeout although it had gone through",
    remedy="refunded the second $79.00",
)
MISSING_ORDERS = _case(
    "Copper Kettle Goods",
    "new orders are not reaching their warehouse",
    evidence="62 webhook deliveries failed and the endpoint was paused",
    cause="the warehouse endpoint was down long enough to be paused",
    remedy="resumed the endpoint and replayed 62 orders",
)
WRONG_TAX = _case(
    "Alpine Paper Works",
    "they were billed tax despite their exemption",
    evidence="the last invoice includes $31.60 of sales tax",
    cause="the renewed exemption certificate was not yet on file",
    remedy="filed the certificate and credited $31.60",
    files=[messages.document("Exemption certificate", "Alpine Paper Works is exempt from sales tax as a reseller.")],
)
LABEL_PRINTING = _case(
    "Little Fox Toys",
    "shipping labels print cut in half",
    evidence="the label format changed from 4×6 to A4 on Tuesday",
    cause="a new staff account saved the default paper size for the whole shop",
    remedy="set the label format back to 4×6",
)
STOCK_SYNC = _case(
    "Northwind Yarn",
    "stock counts differ from their till",
    evidence="the till has not synced for three days",
    cause="the sync stopped at a product with a duplicate barcode",
    remedy="merged the duplicate product and restarted the sync",
)
LATE_PAYOUT = _case(
    "Blue Door Bakery",
    "last week's payout has not arrived",
    evidence="the bank returned a payout of $2,418.50",
    cause="the payout went to an account that had just been closed",
    remedy="sent the payout again to the verified new account",
)
SSO_LOOP = _case(
    "Summit Outfitters",
    "staff sign-in goes round in circles",
    evidence="37 single sign-on attempts failed signature checks",
    cause="the identity provider rotated its signing certificate",
    remedy="refreshed the identity provider's metadata",
)
GIFT_CARDS = _case(
    "Willow Candle Studio",
    "imported gift cards show no balance",
    evidence="118 gift cards were imported with a balance of zero",
    cause="the import file used commas as decimal marks",
    remedy="imported the 118 balances again",
)
DOMAIN_CERTIFICATE = _case(
    "Tidewater Surf",
    "browsers warn that their shop is not secure",
    evidence="certificate renewal failed five times",
    cause="the domain pointed elsewhere during the renewal window",
    remedy="issued a new certificate",
)
