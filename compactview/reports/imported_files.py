"""Finds the conversations that were read from a file."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q, QuerySet

from compactview.store.models import Call


def read_from(name: str) -> Q:
    """Return the condition for the calls of a file. The members of a zip archive are named as if it were a folder."""
    return Q(file=name) | Q(file__startswith=f"{name}/")


def conversations_by_file(calls: QuerySet[Call], names: Sequence[str]) -> dict[str, set[str]]:
    """Return the ids of the conversations that have calls from each of these files."""
    found = defaultdict(set)
    wanted = Q(*map(read_from, names), _connector=Q.OR)
    for file, conversation in calls.filter(wanted).values_list("file", "conversation").distinct() if names else ():
        for name in names:
            if file == name or file.startswith(f"{name}/"):
                found[name].add(conversation)
    return found
