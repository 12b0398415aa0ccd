"""The version that each line of compactview's own formats states."""

from compactview.history.values import BadRecord


def require(stated: object, known: int, what: str) -> None:
    if type(stated) is int and stated > known:
        raise BadRecord(f"this {what} was written by a newer compactview; upgrade to read it")
    if stated != known:
        raise BadRecord(f"this {what} is damaged: its version is not the number {known}")
