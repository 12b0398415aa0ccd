"""Converts nano-dollars to numbers for JSON and to text for people."""

NANO = 10**9


def to_usd(nano: int | None) -> float | None:
    return None if nano is None else nano / NANO


def usd_range(low: int | None, high: int | None, likely: int | None) -> dict[str, float | None] | None:
    return {"low": to_usd(low), "high": to_usd(high), "likely": to_usd(likely)} if high else None


def dollars(nano: int | None) -> str:
    """Format an amount. Below ten cents it gets two significant digits, so that a small cost never looks free."""
    if nano is None:
        return "unknown"
    amount = abs(nano) / NANO
    if 0 < amount < 0.0001:
        return "under $0.0001" if nano > 0 else "$0.00"
    digits = 2 if amount >= 0.0995 or not amount else 3 if amount >= 0.00995 else 4
    return f"{'−' if nano < 0 else ''}${amount:,.{digits}f}"
