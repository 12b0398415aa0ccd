"""Seeded clients that do all that a correct one may do, and the mistakes that can be planted in them."""

from copy import deepcopy
from random import Random

from tests.builders import Client, assistant, system, text, user

SUMMARIZE = {"type": "summarize"}
_BOTH_FLAGS = ["compact-2026-09-04", "compact-2026-01-12"]


def _blocks(messages, kind):
    listed = (message["content"] for message in messages if isinstance(message["content"], list))
    return [block for content in listed for block in content if block["type"] == kind]


class Agent(Client):
    """Between moves its history ends on an answer."""

    def __init__(self, seed):
        self.random = Random(seed)
        super().__init__(f"agent{seed}", betas=self.random.choice([None, _BOTH_FLAGS]))
        if self.random.random() < 0.5:
            self.fields["conversation"] = self.name
        if self.random.random() < 0.3:
            self.now = None
        self.played = []
        self.saved = []
        self.turn()

    def wander(self, most):
        for name in self.random.choices(list(MOVES), k=self.random.randint(0, most)):
            self.played.append(name)
            MOVES[name](self)
        return self

    def respelled(self):
        records = deepcopy(self.records)
        for record in records:
            record["request"]["messages"] = [self._respell(message) for message in record["request"]["messages"]]
        return records

    def _respell(self, message):
        content, chance = message["content"], self.random.random()
        if isinstance(content, str) or chance < 0.5:
            return message
        if chance < 0.7 and [block["type"] for block in content] == ["text"]:
            return {"content": content[0]["text"], "role": message["role"]}
        extras = {
            "text": {"citations": None},
            "tool_use": {"caller": {"type": "direct"}},
            "compaction": {"encrypted_content": None, "tool_changes": []},
        }
        content = [dict(reversed((extras.get(b["type"], {}) | b).items())) for b in content if b["type"] != "thinking"]
        content[-1]["cache_control"] = {"type": "ephemeral"}
        return message | {"content": content}

    @property
    def start(self):
        """The index of the first message after the newest summary."""
        summaries = (
            index
            for index, message in enumerate(self.messages, 1)
            if any(block["content"] for block in _blocks([message], "compaction"))
        )
        return max(summaries, default=0)

    @property
    def cuts(self):
        """Where a turn starts, after the newest summary."""
        return [
            index
            for index, message in enumerate(self.messages)
            if index >= self.start and message["role"] == "user" and not _blocks([message], "tool_result")
        ]

    @property
    def is_signed(self):
        return any(block.get("signature") for block in _blocks(self.messages, "compaction"))

    def next_turn(self):
        self.random.choice([Agent.turn, Agent.turn, Agent.use_tool, Agent.short_turn, Agent.retry])(self)

    def short_turn(self):
        self.turn("Go on.", reply="Done.")

    def think(self):
        thought = {"type": "thinking", "thinking": f"Thought {self._next}", "signature": self._next}
        self.turn(reply=[thought, f"After some thought, this is what {self._next} has to say about it."])

    def retry(self):
        self.messages.append(user(f"Try {self._next}."))
        self.fail()
        self.answer()

    def rewind(self):
        if self.cuts:
            del self.messages[self.random.choice(self.cuts) :]
        self.next_turn()

    def branch(self):
        """Leaves this line for the one that was left last, which may be from before a compaction."""
        self.saved.append(deepcopy(self.messages))
        self.messages = deepcopy(self.saved[max(0, len(self.saved) - 2)])
        self.next_turn()

    def side_call(self):
        self.send([*self.messages, user("Give this a title.")], system="You write titles.")

    def prune_results(self):
        for result in _blocks(self.messages, "tool_result"):
            result["content"] = "[pruned]"
        self.next_turn()

    def prune_turn(self):
        if len(cuts := self.cuts) > 2:
            index = self.random.randrange(1, len(cuts) - 1)
            del self.messages[cuts[index] : cuts[index + 1]]
        self.next_turn()

    def slide(self):
        if len(cuts := self.cuts) > 1:
            del self.messages[cuts[0] : self.random.choice(cuts[1:])]
        self.next_turn()

    def remind(self):
        """The reminder goes with one request only."""
        self.turn(f"Question {self._next}?", "<reminder>Be brief.</reminder>")
        self.messages[-2]["content"].pop()

    def instruct(self):
        self.messages += [user(f"Question {self._next}?"), system("Never push to main.")]
        self.answer()

    def thread(self):
        previous = self.turn(thread={"type": "create"})
        for _ in range(self.random.randint(1, 2)):
            question = user(f"Question {self._next}?")
            previous = self.send(
                [question], thread={"type": "continue", "previous_message_id": previous["response"]["id"]}
            )
            self.messages += [question, assistant(*deepcopy(previous["response"]["content"]))]

    def clear(self):
        edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": len(self.records)}
        record = self.use_tool(context_management={"edits": [{"type": edit["type"]}]})
        record["response"]["context_management"] = {"applied_edits": [edit]}

    def on_demand(self, *, tail=False, meanwhile=0):
        cut = self.random.choice(self.cuts[1:]) if tail and self.cuts[1:] else len(self.messages)
        if self.random.random() < 0.2:
            self.fail(self.messages[:cut], code="compaction_unavailable", compaction=SUMMARIZE)
        block = self.compact(self.messages[:cut])
        for _ in range(meanwhile):
            self.next_turn()
        self.swap(block, len(self.messages) - cut)
        self.next_turn()

    def at_threshold(self, *, trim=False, paused=False, failed=False):
        if self.is_signed:
            return
        latest = self.messages[self.cuts[-1] :] if len(self.cuts) > 1 and self.random.random() < 0.5 else []
        self.threshold(paused=paused, failed=failed)
        if trim:
            self.messages = [self.messages[-1], *([*latest, self.messages[-2]] if paused else [])]
        if paused:
            self.answer()


MOVES = {
    name: getattr(Agent, name)
    for name in (
        *("turn", "use_tool", "short_turn", "think", "retry", "rewind", "branch", "side_call", "prune_results"),
        *("prune_turn", "slide", "remind", "instruct", "thread", "clear", "on_demand"),
    )
} | {
    "keep tail": lambda agent: agent.on_demand(tail=True),
    "background": lambda agent: agent.on_demand(tail=agent.random.random() < 0.5, meanwhile=agent.random.randint(1, 3)),
    "no summary": lambda agent: agent.compact(stop_reason="max_tokens"),
    "threshold": Agent.at_threshold,
    "threshold, trimmed": lambda agent: agent.at_threshold(trim=True),
    "pause": lambda agent: agent.at_threshold(paused=True),
    "pause, trimmed": lambda agent: agent.at_threshold(paused=True, trim=True),
    "null block": lambda agent: agent.at_threshold(failed=True),
}


def _refused(agent, messages, code=None, message="Invalid request", **parameters):
    """Some logs hold the request alone."""
    record = agent.fail(messages, status=400, code=code, message=message, **parameters)
    if agent.random.random() < 0.3:
        del record["response"], record["status"]
    return record


def _drop_block(agent):
    agent.compact(agent.messages[:-2])
    del agent.messages[:-2]
    agent.talk(2)


def _leave_history(agent):
    agent.swap(agent.compact(), keep=len(agent.messages) - agent.start)
    agent.talk(2)


def _lose_turns(agent):
    block = agent.compact()
    agent.talk(2)
    agent.swap(block, keep=agent.random.choice([0, 2]))
    agent.talk(2)


def _misplace(agent):
    _refused(agent, [user("Hello."), assistant(agent.compact()), user("Next.")], "compaction_block_misplaced")


def _keep_old_block(agent):
    agent.swap(old := agent.compact())
    agent.talk(2)
    _refused(agent, [assistant(old), assistant(agent.compact()), user("Next.")], "compaction_block_ambiguous")


def _alter(agent):
    change = agent.random.choice([{"content": "Shorter."}, {"signature": "other"}, {"content": ""}, {"note": "mine"}])
    _refused(agent, [assistant(agent.compact() | change), user("Next.")], "compaction_content_mismatch")


def _split_pair(agent):
    agent.use_tool()
    block = agent.compact(agent.messages[:-4])
    _refused(agent, [assistant(block), *agent.messages[-2:], user("Next.")], message="unexpected tool_use_id")


def _compact_mid_call(agent):
    agent.use_tool()
    _refused(agent, agent.messages[:-2], "compaction_incomplete_turn", compaction=SUMMARIZE)


def _forget_flag(agent):
    _refused(agent, None, message="requires anthropic-beta: compact-2026-09-04", compaction=SUMMARIZE)["betas"] = []


MISTAKES = {
    "block-dropped": _drop_block,
    "history-after-block": _leave_history,
    "messages-vanished": _lose_turns,
    "block-misplaced": _misplace,
    "multiple-blocks": _keep_old_block,
    "block-altered": _alter,
    "tool-pair-split": _split_pair,
    "open-tool-call": _compact_mid_call,
    "beta-missing": _forget_flag,
    "nothing-to-summarize": lambda agent: _refused(
        agent, [{"role": "user", "content": [text(" ")]}], "compaction_nothing_to_summarize", compaction=SUMMARIZE
    ),
    "conflicting-parameters": lambda agent: _refused(agent, None, compaction=SUMMARIZE, stop_sequences=["END"]),
    "compaction-rejected": lambda agent: agent.fail(
        status=400, code="compaction_too_many_tool_references", compaction=SUMMARIZE
    ),
}


def correct(seed):
    return Agent(seed).wander(14)


def mistaken(seed, code):
    agent = Agent(seed).wander(8).talk(2)
    MISTAKES[code](agent)
    return agent
