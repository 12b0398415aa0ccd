"""Lets code that adds pending work wake this process's worker, which would otherwise notice it at its next poll."""

import threading

work_added = threading.Event()
