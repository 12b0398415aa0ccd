"""The coding agent finds a bug, fixes it and opens a pull request."""

from zlib import crc32

from compactview.samples.story import OPUS, Agent, Story, Tool, Turn

read = Tool("read_file", "Read a file of the repository.", "path")
search = Tool("search_code", "Search the repository with a regular expression.", "pattern")
patch = Tool("apply_patch", "Apply a diff to the working tree.", "diff")
shell = Tool("run_command", "Run a shell command in the repository.", "command")

AGENT = Agent(
    "coding",
    OPUS,
    "You are the coding agent of a team that runs a hosted shop platform. Read the code before you change it, "
    "back each fix with a test, and answer in brief Markdown.",
    [read, search, patch, shell],
)


def _bug_fix(title: str, *, module: str, function: str, old: str, new: str, cause: str, case: str) -> Story:
    source, tests, caller = f"src/{module}.py", f"tests/test_{module}.py", f"src/api/{module}_views.py"
    test, branch = f"test_{function}_regression", f"fix/{function.replace('_', '-')}"
    commit = f"{crc32(title.encode()):08x}"
    number, passed = 1200 + int(commit, 16) % 700, 14 + len(title)
    turns = [
        Turn(
            title,
            [
                search(module, f"{source}:41: def {function}(\n{caller}:18: {function}(", 7_000, say="Locating it."),
                read(source, f"41  def {function}(…):\n    …\n57      {old}", 17_000),
                shell(f"git log -p -- {source}", f"commit {commit}\n    Simplify {function}\n+    {old}", 14_000),
            ],
            f"The bug is in `{function}`, at line 57 of `{source}`:\n\n```python\n{old}\n```\n\n"
            f"**Cause:** {cause}. The line arrived with commit `{commit}`.",
            f"The bug is in `{function}` in `{source}`, since commit `{commit}`: {cause}.",
        ),
        Turn(
            "Can you reproduce it in a test first?",
            [
                read(tests, f"from src.{module} import {function}\n\n… {passed} tests", 18_000),
                patch(f"+++ {tests}\n+def {test}():\n+    # {case}\n+    …", f"Patched {tests}"),
                shell(f"pytest {tests}", f"FAILED {tests}::{test}\n1 failed, {passed} passed", 10_000),
            ],
            f"Reproduced. `{test}` in `{tests}` checks that {case}. It fails, and the other {passed} tests pass.",
            f"Added `{test}` to `{tests}`: it checks that {case}, and failed on the old code.",
        ),
        Turn(
            "Good. Go ahead with the fix.",
            [
                patch(f"+++ {source}\n-    {old}\n+    {new}", f"Patched {source}", say="One line is enough."),
                shell(f"pytest -v {tests}", f"{test} PASSED\n{passed + 1} passed", 12_000),
                shell("make test lint", f"{900 + passed} passed in 48.2s\nAll checks passed!", 21_000),
            ],
            f"Fixed in `{source}`:\n\n```diff\n- {old}\n+ {new}\n```\n\nThe new test passes, as does the whole suite.",
            f"Fixed it with `{new}`. The whole suite and the linter pass; nothing is committed yet.",
        ),
        Turn(
            "Does anything else depend on the old behaviour?",
            [
                search(rf"{function}\(", f"{caller}:18\nsrc/jobs/nightly.py:92", 6_000),
                read(caller, f"18      result = {function}(…)\n19      return respond(result)", 15_000),
                read("src/jobs/nightly.py", f"92      report.add({function}(…))", 13_000),
            ],
            f"No. `{function}` has two callers:\n\n| Caller | Effect |\n|---|---|\n"
            f"| `{caller}` | Returns the corrected result |\n| `src/jobs/nightly.py` | Correct from its next run |",
            f"Checked both callers, `{caller}` and `src/jobs/nightly.py`: neither needs a change.",
        ),
        Turn(
            "Open a pull request, please.",
            [
                shell(f"git switch -c {branch} && git commit -am 'Fix {function}'", "2 files changed", 900),
                shell("gh pr create --fill", f"https://git.example.com/shop/pull/{number}"),
            ],
            f"Opened [#{number}](https://git.example.com/shop/pull/{number}) from `{branch}`, including `{test}`.",
            f"Opened a pull request from `{branch}`.",
        ),
    ]
    return Story(AGENT, "backend-engineer" if number % 3 else "platform-engineer", turns)


INVOICE_ROUNDING = _bug_fix(
    "Invoice totals are off by one cent",
    module="invoices",
    function="invoice_total",
    old="return sum(round(line.gross, 2) for line in lines)",
    new="return round(sum(line.gross for line in lines), 2)",
    cause="each line is rounded before the sum, so the errors add up",
    case="three lines of 0.335 come to 1.01",
)
CSV_EXPORT = _bug_fix(
    "The order export runs out of memory for large shops",
    module="exports",
    function="order_rows",
    old="return [to_row(order) for order in orders]",
    new="return map(to_row, orders.iterator())",
    cause="every order is loaded before the first row is written",
    case="exporting 200,000 orders stays under 100 MB",
)
WEBHOOK_RETRIES = _bug_fix(
    "Webhook retries all fire at the same moment",
    module="webhooks",
    function="retry_delay",
    old="return 2**attempt",
    new="return uniform(0, 2**attempt)",
    cause="the back-off has no jitter, so deliveries that failed together retry together",
    case="a hundred retries are spread over the interval",
)
PAGINATION = _bug_fix(
    "The product list repeats items between pages",
    module="catalog",
    function="list_products",
    old='return products.order_by("price")',
    new='return products.order_by("price", "id")',
    cause="products with the same price have no stable order",
    case="paging through equal prices shows each product once",
)
DELIVERY_DATES = _bug_fix(
    "Delivery dates are a day early in Australia",
    module="shipping",
    function="dispatch_day",
    old="return placed_at.date()",
    new="return placed_at.astimezone(shop.zone).date()",
    cause="the date is taken in UTC instead of the shop's time zone",
    case="an order at 08:00 in Sydney counts for that day",
)
COUPON_STACKING = _bug_fix(
    "Two coupons can make an order total negative",
    module="coupons",
    function="apply_discounts",
    old="return subtotal - discount",
    new="return max(subtotal - discount, 0)",
    cause="the combined discount is not capped at the subtotal",
    case="two 10.00 coupons on a 15.00 order leave 0.00",
)
STOCK_RACE = _bug_fix(
    "We oversold a limited item during a flash sale",
    module="inventory",
    function="reserve_stock",
    old="item = stock.get(sku=sku)",
    new="item = stock.select_for_update().get(sku=sku)",
    cause="two checkouts can read the same count before either writes it",
    case="one of two parallel buyers gets the last unit",
)
SEARCH_ACCENTS = _bug_fix(
    "Searching for creme does not find crème",
    module="search",
    function="normalize_term",
    old="return term.lower()",
    new="return strip_accents(term).casefold()",
    cause="terms are lower-cased but keep their accents",
    case="both spellings give the same hits",
)
REFUND_TOTALS = _bug_fix(
    "Partial refunds return the shipping fee twice",
    module="refunds",
    function="refund_amount",
    old="return items_total + order.shipping",
    new="return items_total + order.unrefunded_shipping",
    cause="shipping is added to every refund, not just the first",
    case="two partial refunds add up to the amount paid",
)
PHONE_NUMBERS = _bug_fix(
    "The address form rejects Italian landline numbers",
    module="addresses",
    function="clean_phone",
    old='return prefix + digits.lstrip("0")',
    new="return to_e164(digits, country)",
    cause="the leading zero is removed, though Italian numbers keep it",
    case="a Rome number keeps its zero",
)
SESSION_EXPIRY = _bug_fix(
    "Shoppers are signed out in the middle of checkout",
    module="accounts",
    function="is_expired",
    old="return now > login.created_at + LIFETIME",
    new="return now > login.last_seen_at + LIFETIME",
    cause="the lifetime counts from sign-in instead of the last request",
    case="an active shopper stays signed in after an hour",
)
UPLOAD_NAMES = _bug_fix(
    "Product photos with the same file name overwrite each other",
    module="media",
    function="storage_path",
    old="return shop.folder / upload.name",
    new="return shop.folder / upload.digest / upload.name",
    cause="the path depends on nothing but the shop and the file name",
    case="two different photos with one name both survive",
)
