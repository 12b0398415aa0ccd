"""What every resume request has to satisfy."""

from copy import deepcopy

from tests.builders import findings
from tests.fake_api import validation


def assert_valid(request):
    """By `check`, and by the fake API's rules, which were written apart from it. Only it can verify a signature."""
    body = request.body
    found = findings([{"request": body, "betas": request.betas}])
    assert [finding["message"] for finding in found if finding["severity"] == "error"] == []
    signed = deepcopy(body)
    for block in validation.of_type(signed["messages"], "compaction"):
        if block.get("signature"):
            block["signature"] = validation.sign(block, "again")
    validation.validate(signed, signed["messages"], request.betas)
    messages = body["messages"]
    roles = "".join(message["role"][0] for message in messages)
    assert roles.rstrip("s").endswith("u")
    assert not any(pair in f"^{roles}" for pair in ("^s", "as", "su"))
    assert len(validation.of_type(messages, "compaction")) <= 1
    assert validation.of_type(messages, "attachment") == []
    assert all(message.keys() <= {"role", "content", "clear_at", "output_config"} for message in messages)
    assert not body.keys() & {"thread", "compaction", "stream"}
