"""The limits on input. The limit on nesting is `history.values.MAX_NESTING`."""

from compactview.history.values import BadRecord

MIB = 1024 * 1024
MAX_RECORD = 128 * MIB
MAX_CASSETTE = 64 * MIB
# Compressed input may always grow to MAX_RECORD, and beyond that to this multiple of its size.
MAX_EXPANSION = 200
MAX_ZIP_MEMBERS = 100_000
# Reading stops if this many lines in a row hold no record.
MAX_NOISE_LINES = 1000
MAX_PROBLEMS_PER_FILE = 1000


class BadFile(BadRecord):
    """The rest of the file cannot be read."""
