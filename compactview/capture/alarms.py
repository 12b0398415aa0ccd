"""Warnings that do not repeat: an outage is one line in the agent's log, not one for each call."""

import logging

logger = logging.getLogger("compactview.capture")


class Alarm:
    def __init__(self) -> None:
        self._raised = False

    def warn(self, message: str, *values: object) -> None:
        if not self._raised:
            self._raised = True
            logger.warning("compactview: " + message, *values)

    def clear(self) -> None:
        self._raised = False
