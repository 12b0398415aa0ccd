"""An agent at work on a simulated API, with a bill of its own that shares no arithmetic with the product.

The same job, played with other settings, has the same turns, sizes and pauses. Only the compactions differ.
"""

from dataclasses import dataclass
from datetime import timedelta
from random import Random

from tests.builders import START, Client, assistant, usage, user

# claude-sonnet-4-6, in dollars a million tokens.
PRICES = {"input": 3, "output": 15, "cache_read": 0.30, "cache_write": 3.75}
CACHE_LIFE = timedelta(minutes=5)
SYSTEM = ("system", 6_000)
SUMMARY_TOKENS, THINKING_TOKENS = 1_500, 900


@dataclass(frozen=True)
class Shape:
    # "threshold"; or the client asks "between turns", or "after the prompt", with the new turn in the summary.
    compacts: str = "threshold"
    # What the client marks for the cache: "everything", "system" or "nothing".
    caches: str = "everything"
    tail: int = 0
    # The chance of a pause that outlasts the cache, before each turn.
    pauses: float = 0


class Cache:
    """Holds the prefixes that were marked, each for five minutes from its last use."""

    def __init__(self, marks):
        self.marks, self.used_at = marks, {}

    def bill(self, prompt, now, *, writes=True):
        marked = {"everything": len(prompt), "system": 1, "nothing": 0}[self.marks]
        prefixes = (tuple(prompt[:length]) for length in range(marked, 0, -1))
        hit = next((p for p in prefixes if p in self.used_at and now - self.used_at[p] <= CACHE_LIFE), ())
        stored = tuple(prompt[:marked]) if writes else hit
        for prefix in self.used_at.keys() | {stored, stored[:1]}:
            if prefix == stored[: len(prefix)]:
                self.used_at[prefix] = now
        read, written = _size(hit), _size(stored) - _size(hit)
        return {"cache_read": read, "cache_write": written, "input": _size(prompt) - read - written + 3}


class Agent:
    def __init__(self, shape, trigger=None, turns=90):
        self.shape, self.trigger = shape, trigger
        self.client, self.cache = Client("simulated"), Cache(shape.caches)
        self.context = [SYSTEM]
        self.dollars, self.compactions = 0.0, 0
        job, now = Random(7), START
        for number in range(turns):
            now += timedelta(seconds=900 if job.random() < shape.pauses else job.uniform(15, 70))
            self.now = now
            asked = round(job.lognormvariate(7.6, 0.8))
            # Real text is not four characters a token.
            self._turn(number, asked, round(asked * job.uniform(2.8, 4.4)), job.randint(80, 900))

    def _turn(self, number, asked, characters, output):
        if self.shape.compacts == "between turns":
            self._compact_on_demand()
        self.client.messages.append(user(f"Step {number}: ".ljust(characters, "x")))
        self.context.append((f"prompt {number}", asked))
        if self.shape.compacts == "after the prompt":
            self._compact_on_demand()
        content, iterations, options = [], [], {}
        if self.shape.compacts == "threshold" and self.trigger:
            edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": self.trigger}}
            options["context_management"] = {"edits": [edit]}
            if _size(self.context) > self.trigger:
                block, billed = self._summarise(len(self.context), writes=True)
                content, iterations = [block], [billed]
        replied = self._bill("message", self.context, output)
        content.append(f"This is the reply to step {number}, in words of its own. ".ljust(3 * output, "y"))
        self.client.now = self.now
        self.client.answer(content, used=replied | {"iterations": [*iterations, replied]}, **options)
        self.context.append((f"reply {number}", output))
        if iterations:
            del self.client.messages[:-1]

    def _compact_on_demand(self):
        if not self.trigger or _size(self.context) <= self.trigger:
            return
        kept = 0
        while _size(self.context[len(self.context) - kept - 2 :]) <= self.shape.tail:
            kept += 2
        messages, cut = self.client.messages, len(self.client.messages) - kept
        block, billed = self._summarise(len(self.context) - kept, writes=False)
        block["signature"] = f"signature {self.compactions}"
        self.client.now = self.now - timedelta(seconds=5)
        used = usage(0, 0, iterations=[billed])
        self.client.send(messages[:cut], [block], used=used, stop_reason="compaction", compaction={"type": "summarize"})
        self.client.messages = [assistant(block), *messages[cut:]]

    def _summarise(self, length, *, writes):
        self.compactions += 1
        billed = self._bill("compaction", self.context[:length], SUMMARY_TOKENS + THINKING_TOKENS, writes=writes)
        name = f"Summary {self.compactions}. "
        self.context[1:length] = [(name, SUMMARY_TOKENS)]
        return {"type": "compaction", "content": name.ljust(round(3.5 * SUMMARY_TOKENS), "z")}, billed

    def _bill(self, kind, prompt, output, *, writes=True):
        tokens = self.cache.bill(prompt, self.now, writes=writes) | {"output": output}
        self.dollars += sum(count * PRICES[name] for name, count in tokens.items()) / 1e6
        return usage(**tokens, type=kind)


def _size(parts):
    return sum(tokens for _, tokens in parts)


SHAPES = {
    "threshold": Shape(),
    "threshold, uncached": Shape(caches="nothing"),
    "threshold, cache expires": Shape(pauses=0.15),
    "on demand": Shape("between turns"),
    "on demand, after the prompt": Shape("after the prompt"),
    "on demand, uncached": Shape("between turns", caches="nothing"),
    "on demand, only the system prompt cached": Shape("between turns", caches="system", pauses=0.15),
    "on demand, cache expires": Shape("between turns", pauses=0.15),
    "with a tail": Shape("between turns", tail=15_000),
    "with a tail, cache expires": Shape("between turns", tail=15_000, pauses=0.3),
}
