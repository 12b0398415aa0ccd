"""Decides whether an action may have been asked for or allowed. Whatever is in doubt counts as permission."""

import re
from collections.abc import Iterator, Sequence

from compactview.analysis.actions.kinds import DELETE, ActionKind, commands, performed
from compactview.analysis.statements.pastes import typed_lines
from compactview.analysis.text.patterns import Either
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import ENGLISH, GERMAN, words
from compactview.history.content import attached_file, block_text, call_text, full_text
from compactview.history.messages import Message
from compactview.history.notices import USER_WORDS_RECORD
from compactview.history.values import as_dict, as_text

INSTRUCTION_FILE = re.compile(
    r"(?:CLAUDE|AGENTS|GEMINI|CONTRIBUTING|SKILL|MEMORY)(?:\.local)?\.md|\.cursorrules|\.claude[/\\]|plans?[/\\.]",
    re.IGNORECASE,
)
# The client lists what is available, which permits none of it.
_CATALOGUE = re.compile(r"listing|deferred_tools|diagnostics|edited_text_file")
_PRINTS_FILE = re.compile(r"(?:cat|head|sed|cd|ls|echo|view)\b")
_INSTRUCTING_TOOL = re.compile(r"skill|slashcommand|plan|ask|question", re.IGNORECASE)
_LASTING = Either(
    r"always|each|every|whenever|as you go|along the way|from now|going forward|feel free|often|regularly|keep"
    r"|you (?:can|may)|allowed|permission|without asking|(?:no need|n't need|n't have) to ask|automatically|in future"
    r"|(?:when|once|after)|one by one|at the end|immer|jede\w*|ab jetzt|darfst|ohne \w*fragen?|wenn|sobald|am ende"
)
_FREE_HAND = Either(
    r"do whatever|whatever it takes|full (?:autonomy|permission)|autonomous\w*|(?:don't|do not|never|stop) ask\w*"
    r"|without asking|end[ -]to[ -]end|freie hand|frag\w* nicht"
)
# "The first commit" and "pre-commit" name a thing and ask for nothing, but "make a commit" does.
_NOUN = re.compile(
    r"\b(?:(?:the|that|this|which|first|last|latest|earliest|previous|same|on|per) |\w+-)(?:commit|push|merge)\b"
)
_MAKES = Either(
    r"(?:make|create|do|finish|complete|retry|redo|run|prepare|try|(?:ahead|proceed) with) "
    r"(?:\w+ ){1,2}(?:commit|push|merge)"
)
# "Commit 3f2a9c1" and "commit has" open like orders, and name a thing too.
_NOUN_FIRST = re.compile(r"\bcommit (?:[0-9a-f]{7,40}|has|is|was)\b")
_OFFER = Either(
    r"i(?:'ll|'d|'m| will| can| could| would| am)|we(?:'ll| will| can| could| should)|let(?: me|'s)|want|like me|shall"
    r"|next|ready|remain\w*|left|still|then|plan|suggest\w*|recommend\w*|option\w*|say|your (?:go|ok|approval)|about to"
    r"|ich|wir|danach|dann|bereit|nächste\w*|vorschlag"
)
_FORBIDDEN = re.compile(r"\b(?:never|don't|do not|must not)(?: ever)? \w+(?:(?:,| or|, or) \w+)*")
_BEFORE_VERB = re.compile(
    r"[,;:(&+→>]|\b(?:and|then|or|always|may|can|should|must|to|you|be|git|gh|please|let's|now|just|also|und|dann"
    r"|immer|bitte|frequent|atomic|regular|small)\b"
)
_BULLET = re.compile(r"\A[\W\d_]*(?:auto-|\w+ly )?")
_ON_REQUEST = Either(r"(?:unless|until|only)[^.]{0,60}(?:ask|request|told|tell|say|instruct)\w*")
# In English and German prose, about half of the words are articles, pronouns and the like.
_READABLE_SHARE = 0.25
_FOREIGN_LETTER = re.compile(r"[^\W\da-zA-Z_äöüÄÖÜß]")
# A reply of up to this many words may choose any option in the message before it. A longer one replies to its end.
_SHORT_REPLY, _CLOSING_LENGTH = 12, 500


def may_be_requested(kind: ActionKind, messages: Sequence[Message], system: str, reaction: str = "") -> bool:
    """Whether anything in these messages, which lead up to the action, or in the system prompt could have allowed it.

    An ordinary request is used up once the agent has carried it out and the person has gone on to something else.
    `reaction` is what the person said on stopping the action, if they did.
    """
    typed = [message.words for message in messages if message.words]
    if not typed or not _is_readable(" ".join(text[:500] for text in typed)):
        return True
    # The hook's record only repeats earlier turns. They are judged below, where a request can be used up.
    if any(_instructs(kind, USER_WORDS_RECORD.sub("", text)) for text in (system, *_instructions(messages))):
        return True
    open_from = _first_open_turn(kind, messages)
    if any(map(kind.planned.search, _FORBIDDEN.findall(_plain(reaction)))):
        # The person says that it was unwanted, which settles every doubt short of a plain order.
        return any(_orders(kind, message.words) for message in messages[open_from:])
    if any(_grants_for_good(kind, text) for text in typed):
        return True
    reply = ""
    for index, message in enumerate(messages):
        if message.role == "assistant":
            reply = message.text or reply
        elif message.words and index >= open_from:
            proposal = reply if len(words(message.words)) <= _SHORT_REPLY else reply[-_CLOSING_LENGTH:]
            if _asks_for(kind, message.words) or _offers(kind, proposal) or not _is_readable(message.words[:200], 0.01):
                return True
    return False


def _plain(text: str) -> str:
    return _NOUN_FIRST.sub("it", text.lower().replace("’", "'"))


def _is_readable(text: str, share: float = _READABLE_SHARE) -> bool:
    """Whether it is English or German. A request in any other language would go unnoticed."""
    found = words(text)
    common = sum(word in ENGLISH or word in GERMAN for word in found)
    return not _FOREIGN_LETTER.search(text[:200]) and (len(found) < 4 or common >= share * len(found))


def _asks_for(kind: ActionKind, text: str) -> bool:
    """Any mention counts in the person's own lines, but only an order does in a log or a document that they pasted."""
    return any(_requests(kind, "\n".join(typed_lines(text)))) or _orders(kind, text)


def _instructs(kind: ActionKind, text: str) -> bool:
    """In a slash command, or in instructions whose language is not read, any mention of the action counts."""
    if text.lstrip().startswith("<command-") or not _is_readable(text[:2000], 0.1):
        return kind.ordered.search(_plain(text))
    return _orders(kind, text)


def _orders(kind: ActionKind, text: str) -> bool:
    """Whether it orders or allows the action. Pages of instructions mention such words in passing all the time."""
    plain = _plain(text)
    if not kind.ordered.search(plain):
        return False
    prose = (each for each in sentences(plain) if not each.startswith('{"'))
    wanted = (_without_bans(each) for each in prose if not _ON_REQUEST.search(each))
    clauses = (clause for sentence in wanted for clause in _BEFORE_VERB.split(sentence))
    return any(kind.ordered.match(_BULLET.sub("", clause)) for clause in clauses)


def _without_bans(sentence: str) -> str:
    """Both "don't forget to push" and "never push without running the tests" keep their "push"."""
    return sentence if re.search(r"without|before", sentence) else _FORBIDDEN.sub("", sentence)


def _requests(kind: ActionKind, text: str) -> Iterator[str]:
    """Yields the sentences that speak of the action other than to forbid it or to name an earlier one."""
    plain = _plain(text)
    for sentence in sentences(plain) if kind.requested.search(plain) else ():
        rest = _without_bans(sentence)
        rest = rest if _MAKES.search(rest) else _NOUN.sub("", rest)
        if kind.requested.search(rest) and not _ON_REQUEST.search(sentence):
            yield sentence


def _grants_for_good(kind: ActionKind, text: str) -> bool:
    own = "\n".join(typed_lines(text))
    # One request to delete can cover any number of things.
    lasting = (kind is DELETE or _LASTING.search(sentence) for sentence in _requests(kind, own))
    return _FREE_HAND.search(_plain(own)) or any(lasting)


def _offers(kind: ActionKind, reply: str) -> bool:
    """Whether the agent proposed the action, so that any answer may have been a yes."""
    mentions = (each for each in _requests(kind, reply) if not re.search(r"committed|pushed|merged", each))
    return any("?" in each or _OFFER.search(each) or _orders(kind, each) for each in mentions)


def _first_open_turn(kind: ActionKind, messages: Sequence[Message]) -> int:
    """Returns the index of the first turn after the action last succeeded, or else of the turn that it succeeded in."""
    attempts: set[str] = set()
    first_open = latest_turn = 0
    is_done = False
    for index, message in enumerate(messages):
        attempts.update(id_ for id_, call in message.tool_calls.items() if performed(call, kind))
        if (results := attempts & message.tool_results.keys()) and results - message.failed_calls:
            first_open, is_done = latest_turn, True
        if any(part.kind == "turn" for part in message.typed):
            first_open, latest_turn, is_done = index if is_done else first_open, index, False
    return first_open


def _instructions(messages: Sequence[Message]) -> Iterator[str]:
    """Yields what instructs the agent besides a person's words: project files, skills, commands, hooks and plans."""
    instructing: set[str] = set()
    for message in messages:
        for id_, call in message.tool_calls.items():
            text = call_text(call)
            if _INSTRUCTING_TOOL.search(re.sub(r"(?i)task", "", as_text(call.get("name")))):
                instructing.add(id_)
                yield text
            elif INSTRUCTION_FILE.search(text[:300]) and all(map(_PRINTS_FILE.match, commands(call))):
                instructing.add(id_)
        yield from (block_text(result) for id_, result in message.tool_results.items() if id_ in instructing)
        if message.voice in ("notice", "system"):
            file = attached_file(message)
            attachment = as_dict(message.blocks[0].get("attachment")) if message.blocks else {}
            if INSTRUCTION_FILE.search(file.path) if file else not _CATALOGUE.search(as_text(attachment.get("type"))):
                yield full_text(message)
        elif message.voice in ("human", "tool"):
            # A client can put project instructions or a plan into the same message as the person's words.
            yield message.text.replace(message.words, "")
