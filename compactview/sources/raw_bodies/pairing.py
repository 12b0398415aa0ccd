"""Pairs requests with responses where no index does. A wrong pair could look like a loss, so doubt means no pair.

A reply usually comes back in the next request, after the messages that it answered. For the others, such as summaries,
the files' times and what is left over decide.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from compactview.sources.raw_bodies.bodies import Request, Response

# In seconds.
LONGEST_CALL = 30 * 60
# Files are written in the background, and a zip archive rounds their times.
_TIME_ERROR = 2


class Pair(NamedTuple):
    response: Response
    # None unless it is certain.
    request: Request | None
    # What all the requests that it may answer agree on.
    session: str
    is_summary: bool


class Paired(NamedTuple):
    # One for every response. A summary comes before the requests that start from it.
    calls: list[Pair]
    # The requests that no response can belong to, and those that one may belong to.
    unanswered: list[Request]
    doubtful: list[Request]
    # False if the files' times are missing, or are those of a copy.
    has_own_times: bool


def pair(requests: Sequence[Request], responses: Sequence[Response]) -> Paired:
    return _Pairing(requests, responses).result()


class _Pairing:
    def __init__(self, requests: Sequence[Request], responses: Sequence[Response]) -> None:
        self._requests, self._responses = requests, sorted(responses, key=_time)
        self._by_ending: dict[tuple[str, bytes], list[Request]] = defaultdict(list)
        self._by_latest_reply: dict[bytes | str, list[Request]] = defaultdict(list)
        by_opening: dict[str, list[Request]] = defaultdict(list)
        for request in requests:
            self._by_ending[request.session, request.ending].append(request)
            if request.latest_reply:
                self._by_latest_reply[request.latest_reply].append(request)
            by_opening[request.opening].append(request)
        # The summary that each request starts from.
        self._summary_in: dict[Request, Response] = {}
        summaries = [response for response in self._responses if response.summary]
        for opening, opened in by_opening.items():
            text = "".join(opening.split())
            if summary := next((each for each in summaries if each.summary in text), None):
                self._summary_in |= dict.fromkeys(opened, summary)
        # The requests that were certainly made after each response.
        self._later = {
            each: {*self._by_latest_reply.get(each.meaning, ()), *self._by_latest_reply.get(each.id, ())}
            for each in responses
        }
        for request, summary in self._summary_in.items():
            self._later[summary].add(request)
        self._has_own_times = self._times_are_own()
        self._request_of: dict[Response, Request] = {}
        self._free = dict.fromkeys(requests)
        self._failed: dict[Request, None] = {}

    def result(self) -> Paired:
        # Each pair leaves fewer candidates for the other responses. Those that a later request repeats go first.
        for only_repeated in (True, False):
            while sum(self._settle(each, only_repeated) for each in self._responses if each not in self._request_of):
                pass
        calls, doubtful = [], dict[Request, None]()
        for response in self._responses:
            request = self._request_of.get(response)
            possible = [request] if request else self._candidates(response)
            doubtful |= {} if request else dict.fromkeys(possible)
            sessions = {each.session for each in possible}
            is_summary = bool(response.summary) and {each.asks_for_summary for each in possible} == {True}
            calls.append(Pair(response, request, sessions.pop() if len(sessions) == 1 else "", is_summary))
        calls.sort(key=lambda call: (self._summaries_before(call.request), call.request.length if call.request else 0))
        unanswered = [each for each in (*self._failed, *self._free) if each not in doubtful]
        return Paired(calls, unanswered, list(doubtful), self._has_own_times)

    def _settle(self, response: Response, only_repeated: bool) -> bool:
        candidates = self._repeated_after(response) if only_repeated else self._candidates(response)
        # An agent makes one call at a time, so of one agent's requests the latest was answered.
        is_one_agent = self._has_own_times and len({(each.session, each.opening) for each in candidates}) == 1
        if not is_one_agent and len({each.content for each in candidates}) != 1:
            return False
        self._request_of[response] = request = max(candidates, key=_time)
        # The attempts before it must not be taken for the request of another response.
        failed = [each for each in candidates if each.content == request.content and each is not request]
        self._failed |= dict.fromkeys(failed)
        self._failed.pop(request, None)
        for each in (request, *failed):
            self._free.pop(each, None)
        return True

    def _repeated_after(self, response: Response) -> list[Request]:
        """Returns the requests that end as a later request does just before this reply."""
        endings = {(each.session, each.ending_before_reply) for each in self._by_latest_reply.get(response.meaning, ())}
        found = (request for ending in endings for request in self._by_ending.get(ending, ()))
        return [request for request in found if request in self._free and self._is_in_time(request, response)]

    def _candidates(self, response: Response) -> list[Request]:
        if repeated := self._repeated_after(response):
            return repeated
        later = self._later[response]
        sessions = {each.session for each in later}
        candidates = [
            request
            for request in self._free
            if request not in later and self._is_in_time(request, response)
            if not sessions or request.session in sessions
        ]
        if response.summary and not any(each.asks_for_summary for each in candidates):
            # No other request is left for it, so one that was sent twice was also answered twice.
            candidates += (each for each in self._failed if each.asks_for_summary and self._is_in_time(each, response))
        # A client may rewrite its history, a summary may be refused, and a gateway may answer for another model. So
        # these only narrow it down.
        openings = {each.opening for each in later if not response.summary}
        candidates = [each for each in candidates if each.opening in openings] or candidates
        candidates = [each for each in candidates if each.asks_for_summary == bool(response.summary)] or candidates
        return [each for each in candidates if response.model in each.model] or candidates

    def _is_in_time(self, request: Request, response: Response) -> bool:
        return not self._has_own_times or 0 <= _time(response) - _time(request) <= LONGEST_CALL

    def _times_are_own(self) -> bool:
        """The files of a copy were all written at once, or in an order that their contents contradict."""
        times = [*map(_time, self._requests), *map(_time, self._responses)]
        if not times or max(times) - min(times) <= _TIME_ERROR:
            return False
        # A reply that was given more than once says nothing about the order.
        counts = Counter(response.meaning for response in self._responses)
        unique = (response for response in self._responses if counts[response.meaning] == 1)
        return all(_time(later) + _TIME_ERROR >= _time(each) for each in unique for later in self._later[each])

    def _summaries_before(self, request: Request | None) -> int:
        seen = set()
        while request and (summary := self._summary_in.get(request)) and summary not in seen:
            seen.add(summary)
            request = self._request_of.get(summary)
        return len(seen)


def _time(body: Request | Response) -> float:
    return body.file.modified
