"""Usage to money. Amounts are integer nano-dollars; None means unpriced."""
