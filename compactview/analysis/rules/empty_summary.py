"""Finds a history that was replaced by an error message or a placeholder instead of a summary."""

import re
from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.secrets import shorten
from compactview.analysis.text.summary_wrappers import without_wrapper
from compactview.history.calls import CLAUDE_CODE

# A longer text that opens like an error or a placeholder goes on to say something.
_LONGEST_ERROR = 2000
_LONGEST_PLACEHOLDER = 300

_HEADING = re.compile(r"\A\W*(?:[\w ]{0,30} )?summary[\w ]{0,40}:|</?(?:summary|analysis)>", re.IGNORECASE)
_ERROR = re.compile(
    r"""\W*(?:
        api\ error\b\W*(?:[:(]|\d{3}|$)
      | (?:[\w.]*(?:error|exception)(?:\ code)?|http|status(?:\ code)?)\W+[45]\d\d\b(?:\ ?[-:{(]|[\w ]{0,30}\.?$)
      | [45]\d\d\ (?:\{|bad\ |unauthori|forbidden|too\ many|internal|service|gateway|overloaded)
      | (?:type\W+)?error["']\s*[:,]
      | (?:error|failed|failure)\ (?:while\ |to\ |during\ |in\ )?(?:generat|creat|summari|compact)\w*
        (?:\ (?:an?|the))?(?:\ (?:summary|conversation))?\s*(?:[:.]|$)
      | traceback\ \(most\ recent | !doctype\ html | html>
      | (?:error:\s*)?
        (?: prompt\ is\ too\ long | (?:request|operation)\ (?:timed\ out|was\ aborted) | connection\ error
          | credit\ balance\ is\ too\ low | invalid\ api\ key | not\ logged\ in | overloaded | fetch\ failed
          | internal\ server\ error | rate\ limit\ (?:exceeded|reached) | (?:claude\ ai\ )?usage\ limit\ reached
          | you.ve\ hit\ your\ (?:\w+\ )?limit
        )\s*(?:[:·|∙]|\.?$|\.\ please)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""\W*(?:
        (?: null | none | undefined | n/a | todo | tbd | empty | placeholder | object\ object | no\ content
          | no\ response(?:\ requested)? | summary\ (?:goes\ )?here | (?<=\{)\w+\}
        )?\W*$
      | (?:there\ (?:is|was|are)\ )?no\ (?:(?:earlier|previous|prior)\ )?(?:conversation|history|messages|summary)
        (?:\ history)?(?:\ (?:is|was|are|were|has\ been))?
        (?:\W*$|\ (?:available|provided|found|generated|to\ (?:summari|compact)))
      | (?:there\ is\ )?nothing\ to\ (?:summari|compact)
      | summary\ (?:is\ )?(?:unavailable|not\ available|(?:generation\ )?failed|could\ not)
      | (?:the\ )?(?:previous\ )?conversation\ (?:was|is)\ too\ long\ to\ summari
      | (?:(?:i.m\ )?sorry,\ (?:but\ )?)?i(?:\ do\ not|\ don.t)\ (?:see|have)\ [\w ]{0,30}(?:conversation|history)
      | (?:(?:i.m\ )?sorry,\ (?:but\ )?)?(?:i\ can.?n?o?t|(?:i.m\ |i\ am\ )?unable\ to)
        \ (?:summari|help\ with|(?:provide|generate|write|create)\ (?:a\ |the\ )?summary)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    summary = compaction.summary
    if summary is None or not compaction.swapped or summary.message.is_missing:
        return
    text = _HEADING.sub("", without_wrapper(summary.message.text)).strip()
    if len(text) <= _LONGEST_ERROR and _ERROR.match(text):
        what = "an error message"
    elif len(text) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.match(text):
        what = "a placeholder"
    else:
        return
    shown = f"{what}, not by a summary: “{shorten(text, 160)}”" if text else "a summary without any text."
    yield RuleFinding(message=f"The history was replaced by {shown}", evidence=evidence([summary]))


RULE = Rule(
    code="empty-summary",
    title="Error or placeholder as summary",
    group="swap",
    severity="error",
    finds="A history that was replaced by an error message, a placeholder or no text at all. "
    "A summary that is merely short is fine.",
    matters="The compaction looks successful, and the model has lost everything from before it.",
    fix="Go back to the history from before this compaction and compact again. "
    "Have the client keep its history unless the summary call succeeded.",
    client_fixes={CLAUDE_CODE: "Use `/rewind` to go back to before this compaction, and run `/compact` again."},
    check_compaction=check_compaction,
)
