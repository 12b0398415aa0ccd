"""The classes in which a sample story is written: an agent, and the turns in which it calls tools and replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from compactview.samples.messages import Json

OPUS = "claude-opus-5-5"
SONNET = "claude-sonnet-5-5"
HAIKU = "claude-haiku-4-5"
UNPRICED = "claude-opus-5-6"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameter: str

    def definition(self) -> Json:
        schema = {"type": "object", "properties": {self.parameter: {"type": "string"}}, "required": [self.parameter]}
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def __call__(self, argument: str, output: str, tokens: int = 300, *, say: str = "") -> "ToolCall":
        return ToolCall(self, argument, output, tokens, say)


@dataclass(frozen=True)
class ToolCall:
    """A call and its result.

    `output` is only an excerpt, and `tokens` is the size that the whole result is billed at.
    """

    tool: Tool
    argument: str
    output: str
    tokens: int
    say: str


@dataclass(frozen=True)
class Page:
    """A page that the server fetches while it writes a reply."""

    url: str
    title: str
    excerpt: str
    tokens: int


@dataclass(frozen=True)
class Turn:
    """A user's prompt, the tool calls that follow, and the reply.

    `note` is the turn's line in a summary. It may use only identifiers that `reply` has, or it would be an unsourced
    claim.
    """

    prompt: str
    calls: Sequence[ToolCall]
    reply: str
    note: str = ""
    attachments: Sequence[Json] = ()
    system_message: str = ""
    page: Page | None = None


@dataclass(frozen=True)
class Agent:
    name: str
    model: str
    system: str
    tools: Sequence[Tool]
    server_tools: Sequence[Mapping[str, str]] = ()


@dataclass(frozen=True)
class Story:
    agent: Agent
    user: str
    turns: Sequence[Turn]

    @property
    def title(self) -> str:
        return self.turns[0].prompt
