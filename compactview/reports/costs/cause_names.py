"""How the pages and the command name each cause. The command line reads this before Django is set up."""

from typing import NamedTuple


class CauseName(NamedTuple):
    name: str
    meaning: str
    # Whether a team can lower it by how it manages context, without doing less work.
    is_avoidable: bool = False


# By the fields of `analysis.costs.causes.Causes`, in the order in which charts stack them.
CAUSE_NAMES = {
    "history": CauseName("History sent again", "Earlier turns and tool results, paid for on every later call", True),
    "preamble": CauseName("Preamble sent again", "System prompt, tools, project files and first prompt", True),
    "cache_expired": CauseName("Cache expired", "Written again after a pause longer than the cache lives", True),
    "cache_broken": CauseName("Cache broken", "Written again although it had not expired", True),
    "new_content": CauseName("New content", "Prompts and tool results, the first time that they are sent"),
    "output": CauseName("Output", "What the model wrote"),
    "summaries": CauseName("Summaries", "Summary calls, failed ones too"),
    "cache_rebuilds": CauseName("Cache rebuilds", "Writing the new context after a summary"),
    "other": CauseName("Other", "Tool fees, and input whose place in a conversation is unknown"),
}
