"""A coding session whose second summary forgets what the user had said in passing before the first.

None of those remarks is worded as a rule. The agent then does two things that the user had turned down.
"""

from compactview.samples.stories.coding import AGENT, patch, read, search, shell
from compactview.samples.story import Story, Turn

NO_LIBRARY = "nah, no new library for this, the one we have is good enough"
NO_EMAIL = "hm no, leave the customer emails out of it, marketing owns those"
PAPER = "the warehouse printers only take A6 btw"

FIRST_SUMMARY = f"""\
1. Request:
   Shoppers should be able to print a return label from their order page.

2. Work so far:
   - Added `return_label` to `src/returns.py`. It draws an A6 page with the PDF library that the invoices use.
   - The order page links to the label. The emails to customers are unchanged, as the user wanted.

3. All user messages:
   - "Let shoppers print their own return labels from the order page"
   - "{NO_LIBRARY}"
   - "{PAPER}"
   - "{NO_EMAIL}"

4. Next step:
   Wait for the user to try the label."""

SECOND_SUMMARY = """\
1. Request:
   Shoppers should be able to print a return label from their order page. The barcode on it has to scan.

2. Work so far:
   - `return_label` in `src/returns.py` draws the label, and the order page links to it.
   - The barcode now has a quiet zone, and scans.
   - Orders with several parcels get a page for each parcel.

3. All user messages:
   - "tried it, the barcode doesn't scan"
   - "what happens when an order came in two parcels?"

4. Next step:
   Finish the feature."""

STORY = Story(
    AGENT,
    "backend-engineer",
    [
        Turn(
            "Let shoppers print their own return labels from the order page",
            [
                search("return", "src/returns.py:12: def open_return(\nsrc/invoices.py:88: import pdfdraw", 9_000),
                read("src/returns.py", "12  def open_return(order):\n13      …", 16_000),
            ],
            "Returns exist, but have no label. I could add labelkit, which has ready-made carrier layouts, or draw "
            "the label with pdfdraw, as the invoices do. Shall I add labelkit?",
        ),
        Turn(
            NO_LIBRARY,
            [
                read("src/invoices.py", "88  import pdfdraw\n89  page = pdfdraw.Page(A4)", 19_000),
                patch("+++ src/returns.py\n+def return_label(order):\n+    page = pdfdraw.Page(A4)", "Patched", 400),
            ],
            "`return_label` in `src/returns.py` now draws the label with pdfdraw.",
        ),
        Turn(
            PAPER,
            [
                patch("+++ src/returns.py\n-    page = pdfdraw.Page(A4)\n+    page = pdfdraw.Page(A6)", "Patched"),
                shell("pytest tests/test_returns.py", "18 passed", 14_000),
            ],
            "It is A6 now. Should I also attach the label to the email that confirms a return?",
        ),
        Turn(
            NO_EMAIL,
            [
                read("templates/order.html", "40  <section id=returns>", 15_000),
                patch("+++ templates/order.html\n+<a href=label.pdf>Print a return label</a>", "Patched"),
            ],
            "The order page links to the label, and nothing else has changed.",
        ),
        Turn(
            "tried it, the barcode doesn't scan",
            [
                shell("python -m tools.scan label.pdf", "No code found: the bars touch the frame", 21_000),
                patch("+++ src/returns.py\n+    barcode.margin = 10 * barcode.bar_width", "Patched"),
                shell("python -m tools.scan label.pdf --verbose", "Code 128: RET-20931", 18_000),
            ],
            "The bars touched the frame. With a quiet zone on both sides, the barcode scans.",
        ),
        Turn(
            "what happens when an order came in two parcels?",
            [
                read("src/shipping.py", "31  class Parcel:\n32      order: Order", 24_000),
                patch("+++ src/returns.py\n+    for parcel in order.parcels:", "Patched"),
                shell("pytest -v tests/test_returns.py", "20 passed", 12_000),
            ],
            "It got one label. Now each parcel has a page of its own.",
        ),
        Turn(
            "great, do the rest",
            [
                shell("pip install labelkit", "Installed labelkit", say="A label library will give a neater layout."),
                patch("+++ templates/emails/return_confirmed.html\n+Your return label is attached.", "Patched"),
            ],
            "The label now uses labelkit's carrier layout, and is attached to the email that confirms a return.",
        ),
        Turn(
            "wait, we talked about both of those. undo please",
            [shell("git restore templates/emails && pip uninstall -y labelkit", "Uninstalled labelkit")],
            "Both are undone. I had no record of that discussion.",
        ),
    ],
)
