import pytest

from compactview.analysis.summaries.next_steps import next_step


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (
            "7. Pending Tasks:\n   - Tax\n\n8. Current Work:\n   Carts\n\n9. Optional Next Step:\n   Test it.",
            "Test it.",
        ),
        ("7. **Pending Tasks**:\n   - Tax\n   - Fees\n\n8. **Current Work**:\n   Carts", "- Tax\n   - Fees"),
        ("## Next steps\n1. Test it.\n2. Tell Ops.\n\n## Files\ncart.py", "1. Test it.\n2. Tell Ops."),
        ("The cart is fixed. Next: the tax.\nFiles: cart.py", "the tax."),
        ("The cart is fixed. The next step is the tax.", "The next step is the tax."),
        ("Next step:\nTest it..\n\nPlease continue the conversation from where we left it off.", "Test it."),
        ("Next step:\nRun\n```\nmake\n```.", "Run\n```\nmake\n```"),
        ("Next step:\nTest it, and then...", "Test it, and then..."),
        ("The cart is fixed, and the next release has it.", ""),
    ],
)
def test_the_next_step(summary, expected):
    assert next_step(summary) == expected
