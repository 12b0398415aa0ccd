"""Makes a title of a prompt, for a conversation that has no title of its own."""

import re

from compactview.history.messages import Message

# Claude Code starts a session with these words when a plan was approved. The plan's heading says what it is about.
_PLAN = re.compile(r"\s*Implement the following plan:?\s*(?:#+\s*)?(?:(?:implementation )?plan\s*[:\n]\s*)?(.*)", re.I)
# Mentions of files, commands without their arguments, and the marks that stand for something pasted.
_REFERENCE = re.compile(r"(?<!\S)(?:@\S+|[/~.]\S*)|\[(?:Image|Pasted text)[^\]\n]*\]")
_WORD = re.compile(r"[^\W\d_]{2,}")
# Greetings, assent and requests to carry on, which could open any conversation.
_FILLER = frozenset(
    """
    again ahead approved back begin carry claude continue discuss do done go going good hello hey hi it keep let lets
    lgtm morning next no nope now ok okay on please proceed resume retry start sure thank thanks that there this try
    yeah yep yes you
    bitte danke hallo ja nein weiter bonjour merci non oui hola gracias si sí sim 你好 继续 好的 はい
    """.split()  # noqa: SIM905
)
# Whether a prompt says something shows at its start.
_EXAMINED = 1000


def title_from(message: Message) -> str:
    """Returns the person's words, or "" if they do not say what the conversation is about."""
    plan = _PLAN.match(message.text) if message.role == "user" and "following plan" in message.text[:60] else None
    text = plan[1].strip("#* \r") if plan else message.words
    words = _WORD.findall(_REFERENCE.sub(" ", text[:_EXAMINED]).lower())
    return "" if _FILLER.issuperset(words) else text
