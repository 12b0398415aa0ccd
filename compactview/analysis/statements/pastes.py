"""Separates what a person typed in a turn from what they pasted into it, such as logs, code and plans."""

import re
from collections import Counter

from compactview.analysis.text.words import ENGLISH, vocabulary, words

# The middle of a longer turn is not read at all.
_READ_AT_EACH_END = 6000
# If more prose than this is left, it is a document, and only its first and last lines are taken to be typed.
_LONGEST_PROSE, _OPENING, _CLOSING = 3000, 1200, 600
# A single line up to this length is typed, whatever symbols it holds.
_SHORT_LINE = 300
_LONG_LINE = 1000
_PARAGRAPH = 120

_ENCLOSED = re.compile(r'```.*?(?:```|\Z)|""".*?"""|^<([a-z][\w-]*)(?: [^<>\n]*)?>.*?</\1>', re.DOTALL | re.M)
_HEADING = re.compile(r"^#{1,4} +(.*)", re.MULTILINE)
_RULES_HEADING = re.compile(r"rules|constraints|conventions|guidelines|preferences|regeln|vorgaben", re.IGNORECASE)
LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\w{1,2}[.)]) +(?=\S)")
_OUTPUT = re.compile(
    r"""^\s*(?:[>$❯⏺⎿✓✔✖✗│|{}]|[-=+]{3}|//|[+-]\s{3}|\d+[→\t]|\["|File\ ".*",\ line|Traceback\b)
    | ^\s*\[(?:\w+|\d+/\d+|[A-Z][a-z]+\ [A-Z][a-z]+)\]\  | ^\W*commit\ [0-9a-f]{40}
    | ^\s*\[?(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?|PASS|fatal:|error:|warning:|panic:)
    | ^\W*\w*(?:Error|Exception):\  | ^\s*at\ \S+(?:\ \(|$) | ^\S+@\S+[:$] | ^\S+\.\w+:\d+\ [A-Z]
    | ^[\w\ ]+:\ (?:\S+\ ){0,2}/\S+/\S+/\S+$
    | \w@[\w.-]+:[~/]\S*[$\#]\  | \w(?:Error|Exception):\ [A-Z]
    | \d\d:\d\d:\d\d | [\u2500-\u259f⎿⏺❯] | \S\ {4,}\S | ":\ ?["{\[\d] | [{}]\s*$ | \);\s*$""",
    re.VERBOSE,
)
# A person may type these too, so they count as pasted only where they stand with other output.
_COMMAND = re.compile(
    r"(?:sudo|cd|ls|cat|echo|unset|vim?|nano|git|gh|curl|docker|kubectl|node|npm|npx|pnpm|yarn|bun|python3?|pip3?|pytest"
    r"|uv|cargo|dotnet|mvn|gradle|go (?:run|test|build)|\./\S+) .*[^.!?:]$|(?:make|which|source|export) \S+$"
)
_FAILURE = re.compile(r"(?:Failed to|Cannot|Could not|Unable to|Uncaught) .*(?: ['\"/]|Error: )")
# What a person adds at the very end of pasted output, without starting a new line.
_AFTERWORD = re.compile(
    r"(?<=[^\w'’-])(?:(?:[Cc]an|[Cc]ould) (?:you|we)|[Ll]et's|[Aa]ny ideas?"
    r"|[Ii] (?:think|guess|want|need|expected|don't)"
    r"|(?:[Ww]hy|[Ww]hat|[Hh]ow)(?:'s| is| are| does| do| did)(?=.*\?$)) .+"
)
_QUOTES_A_SPEAKER = re.compile(r"\s|[>❯⏺⎿│|+#*-]|//")
_PLAIN_WORD = re.compile(r"[(\"'“„*_]*[^\W\d_][^\W\d]*(?:[-'’/][^\W\d_]+)*[)\"'”“*_.,:;!?…]*")
_IDENTIFIER = re.compile(r"[_/]\S*")
_QUOTED_CODE = re.compile(r"`[^`]*`|https?://\S+")
# Where pasted output begins on the line that introduces it.
_INTRODUCTION = re.compile(r"(.{10,300}?)(?::\s|\s{3,}|\s[❯⏺{]|[:\s][\w.-]+@[\w.-]+:[~/])")
_PERSONAL = re.compile(r"\b(?:I|[Ww]e|[Ll]et's|[Pp]lease|[Ii]ch|[Ww]ir|[Bb]itte)\b|^(?i:don't|do not|never|always) ")
# Review tools grade a comment on a line of its own, between its title and its paragraph.
_GRADED_COMMENT = re.compile(
    r"^(?:(?P<title>[A-Z`*#][^\n]{0,120}(?<![:?!\s]))[ \t]*\n+)?(?:[^\w\n]|_){0,9}"
    r"(?i:(?:critical|high|medium|low) severity|severity: (?:critical|high|medium|low)|potential issue[^\n]{0,20})"
    r"[* \t]*\n+(?P<paragraph>[^\n]+)",
    re.MULTILINE,
)
_DESCRIPTION = re.compile(r"(?:^|(?<=: ))(?:The|This|These|There|When|While|After|Lines?|Consider) .{120,}\.\s*$")
_NAMES_CODE = re.compile(r"[a-z][A-Z][a-z]|\w\(\)|\b[Ll]ines? \d")
_CONVERSATIONAL = re.compile(r"\b(?:i|me|my|we|us|our|you|your|let'?s|please)\b(?!\.\w)|\?", re.IGNORECASE)
# A sentence such as "Here is the full log:" has no other words than these.
_INTRODUCING = vocabulary(
    """
    here below this these that it s is are was see and so ok the a an my some what i we get got says shows from of
    following full whole raw new latest sample example output outputs log logs console terminal error errors message
    stack trace stacktrace traceback result results response snippet code diff file screenshot
    hier ist sind der die das ein eine ausgabe fehler fehlermeldung meldung ergebnis
    """
)


def typed_lines(text: str) -> list[str]:
    """Returns the lines of a turn that the person probably wrote, each a piece of the text letter for letter."""
    if len(text) > 2 * _READ_AT_EACH_END:
        opening = _ENCLOSED.sub("\n", text[:_READ_AT_EACH_END])
        closing = text[-_READ_AT_EACH_END:].partition("\n")[2].rpartition("```")[2]
        text = f"{opening}\n...\n...\n{closing}"
    text = _GRADED_COMMENT.sub(_typed_parts, _without_document(_ENCLOSED.sub("\n", text))).strip()
    if "\n" not in text and (_is_prose_around_output(text) or (len(text) <= _SHORT_LINE and not _OUTPUT.search(text))):
        return [text] if text else []
    return _abridged(_without_output(text.splitlines()))


def only_introduces(sentence: str) -> bool:
    """Whether the sentence only points at what is pasted after it, and so says nothing that a summary could lose."""
    found = words(sentence)
    points_ahead = sentence.endswith(":") or not {"here", "below", "hier"}.isdisjoint(found[:1])
    return points_ahead and _INTRODUCING.issuperset(found)


def review_comments(lines: list[str]) -> str:
    """Returns the parts of a turn that read like a reviewer's comment: impersonal paragraphs that describe code.

    A person may write so too, which is why `typed_lines` keeps them.
    """
    found: list[str] = []
    goes_on = False
    for line in lines:
        is_impersonal = not _CONVERSATIONAL.search(line) and (len(line) > _PARAGRAPH or _NAMES_CODE.search(line))
        comment = line if goes_on and is_impersonal and line[:1].isupper() else _review_comment(line)
        found.append(comment)
        goes_on = bool(comment)
    return "\n".join(found)


def _review_comment(line: str) -> str:
    found = _DESCRIPTION.search(line) if line.rstrip().endswith(".") else None
    return found[0] if found and _NAMES_CODE.search(found[0]) and not _CONVERSATIONAL.search(found[0]) else ""


def _typed_parts(comment: re.Match[str]) -> str:
    """Returns the parts of a graded review comment that read like a person's own words, and so must be kept."""
    if LIST_ITEM.match(comment["paragraph"]):
        return comment[0]
    return "\n".join(part for part in comment.groups("") if _CONVERSATIONAL.search(part))


def _is_prose_around_output(line: str) -> bool:
    """Whether the line opens and ends in plain words, and so only quotes whatever looks like output in between."""
    if len(line) > _LONG_LINE or _OUTPUT.match(line):
        return False
    is_plain = [bool(_PLAIN_WORD.fullmatch(token)) for token in _QUOTED_CODE.sub("code", line).split()]
    return all([*is_plain[:3], *is_plain[-3:]]) and sum(is_plain) >= max(8, 0.7 * len(is_plain))


def _without_document(text: str) -> str:
    """Text under several Markdown headings is a plan or a report. Only a section of rules is the person's own."""
    before, *sections = _HEADING.split(text)
    if len(sections) < 4:
        return text
    if re.search(r"\bplan\b", f"{before} {sections[0]}", re.IGNORECASE):
        return "" if before.rstrip().endswith(":") and len(before) < 40 else before
    if len(text) <= _OPENING:
        return _HEADING.sub("", text)
    rules = (body for title, body in zip(sections[::2], sections[1::2], strict=True) if _RULES_HEADING.search(title))
    return "\n".join([before, *rules])


def _without_output(lines: list[str]) -> list[str]:
    """Programs print sentences too, so everything between the first and the last line of output is left out."""
    prefixes = Counter(map(_log_prefix, lines))
    is_output = [_is_output(line) or (_log_prefix(line) and prefixes[_log_prefix(line)] > 1) for line in lines]
    output = [index for index in range(len(lines)) if is_output[index]]
    if not output:
        return [line for line in lines if line.strip()]
    first, last = output[0], output[-1]
    introduction = None if _is_printed(lines[first]) else _INTRODUCTION.match(lines[first])
    typed = [line for line in lines[:first] if not _is_printed(line)]
    # After a line that ends in a colon comes what it announces.
    announcing = next((index for index, line in enumerate(typed) if line.rstrip().endswith(":")), None)
    if announcing is not None and not LIST_ITEM.match("".join(typed[announcing + 1 :])):
        typed = typed[: announcing + 1]
    elif introduction and len(introduction[1].split()) > 3 and not _is_output(introduction[1]):
        typed.append(introduction[1])
    for index in range(first + 1, len(lines)):
        line = lines[index]
        if line[:1].strip() and not is_output[index] and not (_FAILURE.match(line) and _is_printed(line)):
            is_apart = not lines[index - 1].strip()
            is_personal = bool(_PERSONAL.search(line))
            follows_output = index > last and (is_personal or not all(map(str.strip, lines[last:index])))
            if follows_output or (is_apart and is_personal) or (index > last and len(output) == 1):
                typed.append(line)
    if last == len(lines) - 1 and not (last == first and typed):
        typed.append(_afterword(lines[last]))
    return [line for line in typed if line.strip()]


def _is_printed(line: str) -> bool:
    """Whether it is the command that was run, or an error's message. No command has words such as "the" in it."""
    if _COMMAND.match(line):
        return ENGLISH.isdisjoint(line.split())
    return bool(_FAILURE.match(line)) and not _CONVERSATIONAL.search(line)


def _afterword(line: str) -> str:
    found = None if _QUOTES_A_SPEAKER.match(line) else _AFTERWORD.search(line, max(0, len(line) - _SHORT_LINE))
    tokens = _QUOTED_CODE.sub("code", found[0]).split() if found else []
    is_prose = len(tokens) > 2 and all(map(_PLAIN_WORD.fullmatch, tokens))
    return found[0] if found and is_prose and found[0].count('"') % 2 == 0 else ""


def _log_prefix(line: str) -> str:
    """Returns the name with which a program may open each of its lines, as in "worker: started"."""
    name, colon, _ = line[:40].partition(": ")
    return name if colon and name.isidentifier() and name.islower() else ""


def _is_data(line: str) -> bool:
    """Whether a very long line is full of identifiers and has next to no punctuation. People write one or the other."""
    if len(line) <= _LONG_LINE:
        return False
    pauses = sum(map(line.count, (". ", ", ", "? ")))
    return len(_IDENTIFIER.findall(line)) > 3 * max(pauses, len(line) / 300)


def _is_output(line: str) -> bool:
    if line == "..." or _is_data(line) or _OUTPUT.search(_QUOTED_CODE.sub("code", line[:1000])):
        return True
    if LIST_ITEM.match(line):
        return False
    tokens = _QUOTED_CODE.sub("code", line[:1000]).split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(token)) for token in tokens)
    return line.isascii() and plain < 6 and plain < len(tokens) / 2


def _abridged(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    if len(text) <= _LONGEST_PROSE:
        return lines
    opening = re.sub(r"(?<=[.!?\n])[^.!?\n]*\Z", "", text[:_OPENING])
    closing = re.sub(r"\A.*?(?:[.!?] |\n)", "", text[-_CLOSING:])
    return f"{opening}\n{closing}".splitlines()
