"""What every request for a summary has to satisfy."""

from copy import deepcopy

from compactview.repair.trials.requests import TrialBuilder
from tests.builders import findings, reviews
from tests.fake_api import validation


def trial_builder(records, number=-1):
    return TrialBuilder([each for review in reviews(records) for each in review.conversation.compactions][number])


def assert_valid(request):
    """By `check`, and by the fake API's rules. Only the latter can verify a signature, so it gets one of its own."""
    found = findings([{"request": request.body, "betas": request.betas}])
    assert [finding["message"] for finding in found if finding["severity"] == "error"] == []
    signed = deepcopy(request.body)
    for block in validation.of_type(signed["messages"], "compaction"):
        if block.get("signature"):
            block["signature"] = validation.sign(block, "again")
    validation.validate(signed, signed["messages"], request.betas)
