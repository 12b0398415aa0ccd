"""Reads a Claude model's family and version from the ways in which providers spell its name."""

import re
from typing import NamedTuple

_NAME = re.compile(
    r"(?:.*anthropic[./])?claude-(?P<family>[a-z]+)-(?P<major>\d{1,2})(?:[-.](?P<minor>\d{1,2}))?"
    r"(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:@\w+)?(?:\[1m\])?"
)
_VERSION_FIRST = re.compile(r"claude-(\d(?:[-.]\d)?)-([a-z]+)")


class ModelName(NamedTuple):
    family: str
    version: tuple[int, int]

    @classmethod
    def parse(cls, model: str) -> "ModelName | None":
        match = _NAME.fullmatch(_VERSION_FIRST.sub(r"claude-\2-\1", model.lower()))
        return cls(match["family"], (int(match["major"]), int(match["minor"] or 0))) if match else None

    @property
    def dotted(self) -> str:
        """The name as Copilot and OpenRouter spell it."""
        major, minor = self.version
        return f"claude-{self.family}-{major}.{minor}" if minor else str(self)

    def __str__(self) -> str:
        major, minor = self.version
        return f"claude-{self.family}-{major}-{minor}" if minor else f"claude-{self.family}-{major}"
