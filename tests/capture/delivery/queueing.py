"""Apart from `recording`, so that a test's child process can import it without the SDK."""

from compactview.capture.delivery.writer import encode


def put(writer, record):
    writer.defer(lambda: encode(record), len(repr(record)))
