"""The research agent compares two vendors and drafts the decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from compactview.samples import messages
from compactview.samples.story import OPUS, Agent, Page, Story, Tool, Turn

wiki = Tool("search_wiki", "Search the team's wiki.", "query")
library = Tool("read_source", "Read a saved vendor document or review.", "title")
warehouse = Tool("query_warehouse", "Ask the data warehouse for usage figures.", "question")
save = Tool("save_page", "Save a draft to the wiki.", "markdown")

AGENT = Agent(
    "research",
    OPUS,
    "You research build-or-buy decisions for a small engineering team. Compare options against measured usage, "
    "and say what would change your mind.",
    [wiki, library, warehouse, save],
    [
        {"type": "web_fetch_20250910", "name": "web_fetch"},
        {"type": "code_execution_20250825", "name": "code_execution"},
    ],
)


class Option(NamedTuple):
    name: str
    monthly_dollars: int
    strength: str
    weakness: str


def _comparison(topic: str, need: str, pick: Option, other: Option, files: Sequence[messages.Json] = ()) -> Story:
    both = (pick, other)
    verdict = f"Choose {pick.name} for {topic}: it {pick.strength}, at ${pick.monthly_dollars} a month."
    turns = [
        Turn(
            f"Compare {pick.name} and {other.name} for {topic}",
            [
                wiki(topic, f"Planning notes: the current set-up for {topic} is due for replacement.", 14_000),
                warehouse(f"Load for {topic}, last 90 days", f"Peak: {need}", 20_000, say="Our own numbers first."),
            ],
            f"The bar for {topic} is **{need}**, our peak in the last 90 days. I will measure both against it.",
            f"The requirement, from 90 days of usage, is {need}.",
            attachments=files,
        ),
        Turn(
            "Sounds right. How do they differ?",
            [library(f"{it.name} guide", f"{it.name} {it.strength}. It {it.weakness}.", 20_000) for it in both],
            "Both handle our load.\n\n| Option | For | Against |\n|---|---|---|\n"
            + "\n".join(f"| {it.name} | It {it.strength} | It {it.weakness} |" for it in both),
            " ".join(f"{it.name} {it.strength}, but {it.weakness}." for it in both),
        ),
        Turn(
            "And the cost at our volume?",
            [library(f"{it.name} prices", f"For {need}: ${it.monthly_dollars} a month", 16_000) for it in both],
            f"At {need}:\n\n" + "\n".join(f"- **{it.name}:** ${it.monthly_dollars} a month" for it in both),
            f"Monthly cost: {pick.name} ${pick.monthly_dollars}, {other.name} ${other.monthly_dollars}.",
        ),
        Turn(
            "How hard would the move be?",
            [
                library(f"Moving to {pick.name}", "Run both side by side, then switch traffic in steps.", 18_000),
                wiki(f"services that use {topic}", "Three services, through one shared wrapper.", 14_000),
            ],
            f"About two weeks for {pick.name}:\n\n1. Add it behind our shared wrapper.\n"
            "2. Run it beside the current system for a week.\n3. Switch the three services one by one.",
            f"Moving to {pick.name} takes about two weeks, through the shared wrapper.",
        ),
        Turn(
            "Write up your recommendation.",
            [save(f"# Decision: {topic}\n\n{verdict}", "Draft saved.")],
            f"The draft is on the wiki.\n\n> {verdict}\n\nThe risk to watch: it {pick.weakness}.",
            verdict,
        ),
    ]
    return Story(AGENT, "engineering-manager", turns)


def _with_prices_from(page: Page, story: Story) -> Story:
    """Have the server fetch a page for the question about cost, after a large local read."""
    turns = list(story.turns)
    reads = [replace(turns[2].calls[0], tokens=32_000)]
    turns[2] = replace(turns[2], prompt=f"{turns[2].prompt} See also {page.url}", calls=reads, page=page)
    return replace(story, turns=turns)


JOB_QUEUES = _comparison(
    "background jobs",
    "900 jobs a second",
    Option("Taskwell", 240, "enqueues inside our database transactions", "has a basic dashboard"),
    Option("Queueline", 410, "scales far beyond our load", "needs a broker of its own"),
)
FEATURE_FLAGS = _comparison(
    "feature flags",
    "35 million evaluations a day",
    Option("Togglebox", 180, "evaluates flags locally", "has no experiment statistics"),
    Option("Flagmast", 620, "includes experiments", "charges for each shopper"),
)
EMAIL_PROVIDERS = _with_prices_from(
    Page("https://parcelpost.example.com/pricing", "Parcelpost pricing", "2.1 million emails: $1140 a month", 92_000),
    _comparison(
        "transactional email",
        "2.1 million emails a month",
        Option("Sendharbor", 890, "separates bulk from transactional mail", "keeps logs for 30 days"),
        Option("Parcelpost", 1140, "has the better template editor", "shares sending addresses"),
    ),
)
LOG_STORAGE = _comparison(
    "log storage",
    "140 GB a day",
    Option("Logcellar", 760, "stores logs in our own bucket", "is slow on month-long searches"),
    Option("Tracebarn", 1900, "searches a month in seconds", "bills for each indexed field"),
    files=[messages.container_upload("file_011SampleLogVolumes90Days")],
)
SEARCH_ENGINES = _comparison(
    "product search",
    "320 queries a second",
    Option("Findwick", 540, "tolerates typos without tuning", "holds its index in memory"),
    Option("Querystone", 830, "offers fine control of ranking", "needs a three-node cluster"),
)
IMAGE_HOSTING = _comparison(
    "image delivery",
    "18 TB a month",
    Option("Pixelferry", 690, "resizes at the edge", "purges its cache slowly"),
    Option("Framecast", 1020, "crops around the product", "charges for each variant"),
)
ERROR_TRACKERS = _comparison(
    "error tracking",
    "1.4 million events a month",
    Option("Faultlamp", 150, "groups our errors accurately", "has no session replay"),
    Option("Crashnest", 380, "replays what the shopper did", "samples during spikes"),
)
