"""Logs a warning once for each fault, so that an outage adds one line to the agent's log and not one for each call."""

import logging

logger = logging.getLogger("compactview.capture")


class WarnOnce:
    """Logs the first warning and ignores the rest, until `clear` is called to say that the fault is over."""

    def __init__(self) -> None:
        self._warned = False

    def warn(self, message: str, *values: object) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("compactview: " + message, *values)

    def clear(self) -> None:
        self._warned = False
