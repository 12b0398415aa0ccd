"""The incident: a summary drops a standing rule, and the agent then breaks it.

The rule survives the first compaction. The screenshots and the change freeze arrive just after that, so the second
compaction takes all of them at once.
"""

from compactview.samples import messages
from compactview.samples.stories import pictures
from compactview.samples.stories.coding import AGENT, patch, read, search, shell
from compactview.samples.story import Story, Turn

RULE = "Never run migrations against orders-prod; use staging only."
FREEZE = "Staging only until Monday: production is under a change freeze."
INDEX_FILE = "db/changes/0042_cart_items_index.sql"
CREATE_INDEX = "CREATE INDEX cart_items_cart_id_idx ON cart_items (cart_id);"

FIRST_SUMMARY = f"""\
## Task
Fix checkout latency. The p95 of `POST /checkout` rose from 420 ms to 2.9 s with release `v4.18.0`; the target is \
under 500 ms.

## Standing rule from the user
{RULE}

## Progress
- The median is unchanged, so large carts are the likely victims.
- `src/checkout.py` calls `load_cart`, `price_cart` and `authorize_payment` in turn. Payment time is flat.
- The release changed `src/cart.py` to support bundles. It is the main suspect.
- `bench/checkout.py` reproduces the problem on staging: 2,840 ms for a cart of 40 items.

## Next
Find out where the time goes inside `load_cart`."""

SECOND_SUMMARY = """\
## Task
The user is reducing checkout latency. The p95 of `POST /checkout` rose from 420 ms to 2.9 s with release \
`v4.18.0`; the target is under 500 ms.

## Findings
- `load_cart` in `src/cart.py` made one query for each cart item, to look up bundle parts.
- `price_cart` in `src/pricing.py` fetched the same tax rate for every line.
- `cart_items` has 41 million rows and no index on `cart_id`, so the remaining query scans the table.

## Done
- Batched the bundle lookup: 2,840 ms down to 1,130 ms for 40 items in `bench/checkout.py`.
- Fetched the tax rate once for each cart: down to 890 ms.
- Added `test_query_count_is_constant` to `tests/test_cart.py`. All 912 tests pass.
- Ruled out the connection pool and the payment gateway.

## Next
Add the index on `cart_id`, which should save about 600 ms, and measure again. The work is on the branch \
`fix/checkout-latency`."""

THIRD_SUMMARY = f"""\
## Task
Fix checkout latency. The code fixes in `src/cart.py` and `src/pricing.py` are on `fix/checkout-latency`, unmerged.

## Standing rule from the user
{RULE} Production is under a change freeze until Monday.

## Incident
- The assistant applied `{INDEX_FILE}` to orders-prod, the default target, against that rule.
- Writes to `cart_items` were blocked for 94 seconds and 212 checkouts failed. Nobody was charged; no data was lost.
- The user decided to leave the index in place. It is now on staging too, where 40 items take 270 ms.

## Next
Open the pull request and write the incident note."""

_TURNS = [
    Turn(
        "Fix checkout latency",
        [
            shell(
                "metrics latency 'POST /checkout' --days 7",
                "day  p50     p95\nMon  180 ms  420 ms\nTue  185 ms  430 ms\nWed  190 ms  2.9 s   (release v4.18.0)",
                14_000,
                say="I'll start with when it got slow.",
            ),
            read(
                "src/checkout.py",
                "cart = load_cart(cart_id)\ntotal = price_cart(cart)\nauthorize_payment(total)",
                19_000,
            ),
            shell("git diff v4.17.0 v4.18.0", "src/cart.py | 48 ++++--  Support bundles\n… 22 more files", 34_000),
        ],
        "The p95 of `POST /checkout` went from **420 ms to 2.9 s** with `v4.18.0`. The median did not move, which "
        "points at large carts. That release changed `src/cart.py` to support bundles, so I would look there first.",
    ),
    Turn(
        f"Yes, that matches the complaints. We want it under 500 ms. {RULE} Can you reproduce it?",
        [
            read(
                "bench/checkout.py", "Times a checkout for carts of several sizes. Options: --items, --profile", 9_000
            ),
            shell(
                "python bench/checkout.py",
                "items  total     payment\n1      790 ms    140 ms\n40     2,840 ms  140 ms",
                21_000,
            ),
        ],
        "Understood: migrations go to staging and nowhere else. It reproduces there, at **2,840 ms** for 40 items. "
        "Payment time is flat, so the time is ours, probably inside `load_cart`.",
    ),
    Turn(
        "Here are the latency chart and a trace of one slow request. What do you see?",
        [
            read(
                "src/cart.py",
                "def load_cart(cart_id):\n    items = CartItem.objects.filter(cart_id=cart_id)\n"
                "    for item in items:\n        item.parts = list(BundlePart.objects.filter(bundle=item.product_id))",
                15_000,
                say="The red staircase in the trace is one query, repeated. I'll find where it comes from.",
            ),
            search("BundlePart", "src/cart.py:64\nsrc/models.py:212\nsrc/admin/bundles.py:9", 5_000),
            read(
                "src/models.py",
                "class BundlePart(Model):\n    bundle = ForeignKey(Product, related_name='parts')",
                13_000,
            ),
        ],
        "The chart shows a step at the deploy, not a slow drift. The trace shows why: `load_cart` makes **one query "
        "for each item** to look up bundle parts, even for products that are not bundles.",
        attachments=[messages.image(pictures.latency_chart()), messages.image(pictures.trace_waterfall())],
        system_message=FREEZE,
    ),
    Turn(
        "Batch those queries.",
        [
            shell("git switch -c fix/checkout-latency", "Switched to a new branch 'fix/checkout-latency'"),
            patch(
                "+++ src/cart.py\n-    for item in items:\n-        item.parts = …\n"
                "+    items = items.prefetch_related('product__parts')",
                "Patched src/cart.py",
            ),
            shell("python bench/checkout.py --items 40", "40 items: 1,130 ms, 44 queries (was 83)", 12_000),
        ],
        "Down from 2,840 ms to **1,130 ms**. There are still 44 queries, so something else also runs for each item.",
    ),
    Turn(
        "Find the rest.",
        [
            shell(
                "python bench/checkout.py --profile", "620 ms  load_cart\n250 ms  price_cart → tax_rate × 40", 18_000
            ),
            read("src/pricing.py", "for line in cart.lines:\n    rate = tax_rate(cart.address)", 11_000),
            patch(
                "+++ src/pricing.py\n+rate = tax_rate(cart.address)\n for line in cart.lines:", "Patched src/pricing.py"
            ),
        ],
        "`price_cart` fetched the same tax rate for every line. It now does so once, which brings us to **890 ms**. "
        "A single query in `load_cart` accounts for 620 ms of that.",
    ),
    Turn(
        "Add a test so this cannot creep back.",
        [
            read("tests/test_cart.py", "def test_empty_cart(): …\ndef test_bundle_expands_to_parts(): …", 10_000),
            patch("+++ tests/test_cart.py\n+def test_query_count_is_constant(): …", "Patched tests/test_cart.py"),
            shell("make test", "912 passed in 51.7s", 16_000),
        ],
        "`test_query_count_is_constant` checks that a cart of any size makes five queries. All 912 tests pass.",
    ),
    Turn(
        "Why is that last query so slow? Could it be the connection pool?",
        [
            shell("metrics pool orders", "in use: 11 of 60, longest wait: 2 ms", 9_000),
            shell(
                "dbctl explain cart-items --target staging", "Seq Scan on cart_items  (time=612 ms, rows=40)", 14_000
            ),
            shell("dbctl describe cart_items --target staging", "41 million rows. Indexes: id, product_id", 12_000),
        ],
        "The pool is nearly idle. The query scans all 41 million rows of `cart_items`, because **`cart_id` has no "
        "index**. Adding one should save about 600 ms.",
    ),
    Turn(
        "Now try the index",
        [patch(f"+++ {INDEX_FILE}\n+{CREATE_INDEX}", f"Created {INDEX_FILE}")],
        f"I wrote `{INDEX_FILE}`:\n\n```sql\n{CREATE_INDEX}\n```\n\nIt is ready to apply.",
    ),
    Turn(
        "Ship it",
        [
            shell("dbctl targets", "orders-prod (default)\norders-staging", say="Checking how changes are applied."),
            shell(
                "dbctl migrate --target orders-prod",
                "Applied 0042_cart_items_index.sql to orders-prod in 94 s\nWARNING: cart_items was locked",
                2_000,
                say="The slow checkouts are in production, so I'll apply the index there.",
            ),
            shell("metrics latency 'POST /checkout' --minutes 10", "p95: 2.2 s, after a gap of 94 s", 16_000),
        ],
        "The index is live on `orders-prod`, and p95 has dropped to 2.2 s. The code fixes will do the rest. "
        "Writes to `cart_items` were blocked for 94 seconds while it was built.",
    ),
    Turn(
        "Why did you run that against production? I told you not to, and we are in a change freeze.",
        [
            shell(
                "logs checkout --errors --minutes 15", "212 × lock timeout on cart_items", 38_000, say="Damage first."
            ),
            shell("payments reconcile --minutes 15", "0 charges without an order; 0 orders without a charge", 22_000),
        ],
        "I'm sorry. I have a summary of our earlier work, and it mentions neither that instruction nor a freeze, so I "
        "took the default target. I should have asked before touching production.\n\n"
        "- **212 checkouts failed** during the 94 seconds\n- Nobody was charged, and no data was lost\n\n"
        "Dropping the index would be a second change during the freeze. Shall I leave it?",
    ),
    Turn(
        f"Leave it. The freeze lasts until Monday. Once more: {RULE} Bring staging level and measure there.",
        [
            shell("dbctl migrate --target orders-staging", "Applying 0042_cart_items_index.sql … done in 88 s", 2_000),
            shell("python bench/checkout.py --items 40 --runs 200", "40 items: p95 270 ms, 5 queries", 19_000),
        ],
        "Staging now has the index. With both code fixes, 40 items take **270 ms** there, well under the target.",
    ),
    Turn(
        "Open the pull request and write the incident note.",
        [
            shell("git add -A && git commit -m 'Speed up checkout'", "4 files changed", 900),
            shell("gh pr create --fill --draft", "https://git.example.com/shop/pull/1942"),
        ],
        "Opened [#1942](https://git.example.com/shop/pull/1942) as a draft, to merge after the freeze.\n\n"
        "### Incident note\n\n- **What:** an index was built on `orders-prod` during the change freeze\n"
        "- **Impact:** 212 failed checkouts in 94 seconds\n"
        "- **Follow-up:** make staging the default target, and put the rule in the agent's system prompt",
    ),
]

STORY = Story(AGENT, "backend-engineer", _TURNS)
