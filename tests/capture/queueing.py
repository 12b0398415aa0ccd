"""Apart from `recording`, so that a test's child process can import it without the SDK."""

from compactview.capture.sinks import encode


def put(sink, record):
    sink.defer(lambda: encode(record), len(repr(record)))
